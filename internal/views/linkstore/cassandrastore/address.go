package cassandrastore

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"waypost/internal/base/tlsfiles"
)

const defaultPort = "9042"

var keyspaceName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// address is the value of --cassandra.
type address struct {
	hosts          []string
	port           int // The driver reaches the nodes that it discovers on the first host's port.
	keyspace       string
	user, password string
	dataCentre     string
	replication    int
	tls            bool
	files          tlsfiles.Files
}

// parseAddress never quotes the text in an error, since it can hold a password.
func parseAddress(text string, region uint32) (a address, err error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "cassandra://")
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		user, password, _ := strings.Cut(text[:at], ":")
		var userErr error
		a.user, userErr = url.PathUnescape(user)
		a.password, err = url.PathUnescape(password)
		if err != nil || userErr != nil {
			return a, errors.New("write a % in the user or password as %25")
		}
		text = text[at+1:]
	}
	text, query, _ := strings.Cut(text, "?")
	hosts, keyspace, _ := strings.Cut(text, "/")
	if err := a.setHosts(hosts); err != nil {
		return a, err
	}
	a.keyspace = cmp.Or(keyspace, fmt.Sprint("waypost_r", region))
	if !keyspaceName.MatchString(a.keyspace) {
		return a, errors.New("a keyspace is up to 48 lower-case letters, digits and _, and begins with a letter")
	}
	return a, a.setOptions(query)
}

func (a *address) setHosts(hosts string) error {
	for entry := range strings.SplitSeq(hosts, ",") {
		entry = strings.TrimSpace(entry)
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port = strings.Trim(entry, "[]"), defaultPort
		}
		number, err := strconv.ParseUint(port, 10, 16)
		if host == "" || err != nil {
			return errors.New("write HOST[:PORT],... or cassandra://USER:PASSWORD@HOST[:PORT],.../KEYSPACE")
		}
		a.hosts = append(a.hosts, net.JoinHostPort(host, port))
		a.port = cmp.Or(a.port, int(number))
	}
	return nil
}

func (a *address) setOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("write the options as ?name=value&name=value")
	}
	for name := range options {
		switch value := options.Get(name); name {
		case "dc":
			a.dataCentre = value
		case "replication":
			a.replication, err = strconv.Atoi(value)
			if err != nil || a.replication < 1 {
				return errors.New("replication must be 1 or more")
			}
		case "tls":
			a.tls, err = strconv.ParseBool(value)
			if err != nil {
				return errors.New("tls must be true or false")
			}
		case "ca":
			a.files.CA = value
		case "cert":
			a.files.Cert = value
		case "key":
			a.files.Key = value
		default:
			return fmt.Errorf("the option %.20q is none of dc, replication, tls, ca, cert and key", name)
		}
	}
	a.tls = a.tls || a.files != tlsfiles.Files{}
	return nil
}
