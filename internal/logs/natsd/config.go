package natsd

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"

	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
)

// Login signs in to an origin's account.
func Login(root secret.Root, origin uint32) nats.Option {
	return nats.UserInfo(mesh.Account(origin), password(root, "account", origin))
}

func password(root secret.Root, use string, origin uint32) string {
	sum := secret.MAC(root.Key(secret.Peers), use+" "+mesh.Account(origin))
	return hex.EncodeToString(sum[:])
}

// Settings is what Waypost needs of a NATS server, in the server's own notation. It holds
// passwords, and writes the certificates that it names into TLSDir.
//
// Each region is a JetStream domain, and each origin an account that forms a star around the region
// which hosts it. Links in one account would loop, and a super-cluster cannot create consumers
// while half of it is cut off.
func (c Config) Settings() (string, error) {
	var text strings.Builder
	// By default JetStream acknowledges first and syncs minutes later. It also limits itself to three
	// quarters of the space that is free at its start, and refuses a click log whose bound exceeds that.
	fmt.Fprintf(&text, "jetstream { domain: %q, store_dir: %s, sync_interval: always, max_file_store: 1P }\n",
		mesh.Domain(c.Topology.Local), quote(c.Dir))
	text.WriteString("accounts {\n")
	for _, region := range c.Topology.Regions {
		account := mesh.Account(region.ID)
		fmt.Fprintf(&text, "  %s { jetstream: enabled, users: [{user: %q, password: %q}] }\n",
			account, account, password(c.Secret, "account", region.ID))
	}
	text.WriteString("}\n")
	if !c.Topology.HasPeers() {
		return text.String(), nil
	}
	err := c.writeLeafNodes(&text)
	return text.String(), err
}

func (c Config) writeLeafNodes(text *strings.Builder) (err error) {
	var files, listenerTLS, remoteTLS string
	if !c.Topology.Plaintext {
		files, err = c.writeCertificates()
		if err != nil {
			return fmt.Errorf("write the certificates for other regions: %w", err)
		}
		listenerTLS = "  tls { " + files + ", verify: true, timeout: 5 }\n"
		remoteTLS = ", tls: { " + files + ", timeout: 5 }"
	}
	var users, remotes strings.Builder
	for _, region := range c.Topology.Regions {
		account, key := mesh.Account(region.ID), password(c.Secret, "link", region.ID)
		if region.Host == c.Topology.Local {
			fmt.Fprintf(&users, "    {user: %q, password: %q, account: %q}\n", "link-"+account, key, account)
			continue
		}
		var urls []string
		for _, peer := range region.Peers {
			urls = append(urls, quote((&url.URL{Scheme: "nats-leaf", User: url.UserPassword("link-"+account, key), Host: peer}).String()))
		}
		fmt.Fprintf(&remotes, "    {account: %q, urls: [%s], first_info_timeout: \"2s\"%s}\n", account, strings.Join(urls, ", "), remoteTLS)
	}
	// The pings end a link that is cut silently within about six seconds.
	fmt.Fprintf(text, "leafnodes {\n  listen: %s\n  no_advertise: true\n  reconnect: \"500ms\"\n  ping_interval: \"2s\"\n  ping_max: 2\n%s"+
		"  authorization { timeout: 5, users: [\n%s  ] }\n  remotes: [\n%s  ]\n}\n",
		quote(cmp.Or(c.PeerListen, defaultPeerListen(c.Topology.Own().Peers[0]))), listenerTLS, users.String(), remotes.String())
	return nil
}

// defaultPeerListen is the port that peers dial, on every interface unless they dial loopback.
func defaultPeerListen(dialled string) string {
	host, port, _ := net.SplitHostPort(dialled)
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return dialled
	}
	return "0.0.0.0:" + port
}

// quote escapes only what NATS's notation needs: it does not know Go's \u.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}
