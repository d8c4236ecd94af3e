package flagsource

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// Origins gives the origins of web pages as a browser writes them in its Origin header. "*" stays as it is.
func Origins(values []string) ([]string, error) {
	origins := make([]string, len(values))
	for i, value := range values {
		origin := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(value)), "/")
		if origin == "*" {
			origins[i] = origin
			continue
		}
		parsed, err := url.Parse(origin)
		if err != nil || parsed.Hostname() == "" || origin != parsed.Scheme+"://"+parsed.Host {
			return nil, fmt.Errorf("%q is not an origin: write a scheme and a host without a path, such as https://app.example", value)
		}
		if strings.ContainsFunc(origin, func(r rune) bool { return r == '*' || r > unicode.MaxASCII }) {
			return nil, fmt.Errorf("%q would match no page: name each host in full, and an international one in its xn-- form", value)
		}
		origins[i] = strings.TrimSuffix(origin, defaultPorts[parsed.Scheme])
	}
	return origins, nil
}
