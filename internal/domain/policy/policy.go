// Package policy says which destinations the operator refuses: by lists of hosts, and by blocklist
// files that are read again when they change. It never fetches anything.
package policy

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
)

const pollEvery = 500 * time.Millisecond

// Config names the lists. A host stands for its subdomains too, and a CIDR range for the hosts that are addresses in it.
type Config struct {
	// Allow, unless it is empty, holds the only hosts that links may lead to.
	Allow, Deny []string
	Blocklists  []string
}

// Policy is safe for concurrent use. A nil Policy refuses nothing.
type Policy struct {
	allow, deny *blocklist // Nil without any entry.
	files       []*file
	watchers    []func()
}

// New reads the files. It gives nil if there are no lists.
func New(config Config, logger *slog.Logger) (p *Policy, err error) {
	if len(config.Allow)+len(config.Deny)+len(config.Blocklists) == 0 {
		return nil, nil
	}
	p = new(Policy)
	p.allow, err = hostSet("--allow-hosts", config.Allow)
	if err != nil {
		return nil, err
	}
	p.deny, err = hostSet("--deny-hosts", config.Deny)
	if err != nil {
		return nil, err
	}
	for _, path := range config.Blocklists {
		f, err := openFile(path, logger)
		if err != nil {
			return nil, err
		}
		p.files = append(p.files, f)
	}
	return p, nil
}

func hostSet(flag string, names []string) (*blocklist, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var hosts builder
	for _, name := range names {
		name = strings.TrimSpace(name)
		addresses, _ := rangeOf(name)
		host := listedHost(name)
		switch {
		case addresses.IsValid():
			hosts.addRange(addresses)
		case host != "":
			hosts.add(key{kind: site, host: host})
		default:
			return nil, fmt.Errorf("%s: %q is not a host name, such as example.org, or a range, such as 192.0.2.0/24", flag, name)
		}
	}
	return hosts.build(), nil
}

// OnChange registers a function to call after a blocklist is reloaded. Call it before Run.
func (p *Policy) OnChange(changed func()) {
	if p != nil {
		p.watchers = append(p.watchers, changed)
	}
}

// Run watches the files until ctx ends.
func (p *Policy) Run(ctx context.Context) error {
	for retry.Pause(ctx, pollEvery) {
		for _, f := range p.files {
			if !f.poll(time.Now()) {
				continue
			}
			for _, changed := range p.watchers {
				changed()
			}
		}
	}
	return ctx.Err()
}

// Refusal returns the reason for the first URL that is refused, or "". The reason is the end of a
// sentence, such as "leads to b.example, which the operator has denied".
func (p *Policy) Refusal(urls ...string) string {
	if p == nil {
		return ""
	}
	for _, url := range urls {
		host := link.HostOf(url)
		if host == "" {
			continue // A URL without a host, such as mailto:, is governed by --allow-schemes.
		}
		to := placeOf(host, url)
		if p.deny != nil && p.deny.coversHost(to.host) {
			return fmt.Sprintf("leads to %s, which the operator has denied", host)
		}
		if p.allow != nil && !p.allow.coversHost(to.host) {
			return fmt.Sprintf("leads to %s, which is not among the hosts that the operator allows", host)
		}
		for _, f := range p.files {
			if f.covers(to) {
				return fmt.Sprintf("leads to an address at %s that is on the blocklist %s", host, filepath.Base(f.path))
			}
		}
	}
	return ""
}
