package cli

import (
	"errors"
	"net/url"
	"strings"

	"waypost/internal/app/client"
)

// target is the link that a CODE argument names.
type target struct{ domain, code string }

// parseTarget reads a code, or a whole short URL with or without its scheme.
// The host is kept, so that another shortener's URL never names a link of ours.
func parseTarget(argument string) (target, error) {
	argument = strings.TrimSpace(argument)
	if bare := strings.Trim(argument, "/"); bare != "" && !strings.Contains(bare, "/") {
		return target{code: bare}, nil
	}
	if !strings.Contains(argument, "://") {
		argument = "//" + argument
	}
	address, err := url.Parse(argument)
	if err != nil || address.Host == "" {
		return target{}, errors.New("CODE must be a link's code or its short URL")
	}
	path := strings.TrimRight(address.Path, "/")
	code := path[strings.LastIndex(path, "/")+1:]
	if code == "" {
		return target{}, errors.New("that URL has no code after its host")
	}
	return target{domain: address.Host, code: code}, nil
}

// with adds the link's domain to a call's options.
func (t target) with(options ...client.Option) []client.Option {
	return append(options, client.Param("domain", t.domain))
}
