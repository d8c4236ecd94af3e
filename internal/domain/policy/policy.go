// Package policy says which destinations the operator refuses: by lists of hosts, and by blocklist
// files that are read again when they change. It never fetches anything.
package policy

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
)

const pollEvery = 500 * time.Millisecond

// Config names the lists. A host stands for its subdomains too.
type Config struct {
	// Allow, unless it is empty, holds the only hosts that links may lead to.
	Allow, Deny []string
	Blocklists  []string
}

// Policy is safe for concurrent use. A nil Policy refuses nothing.
type Policy struct {
	allow, deny map[string]bool
	files       []*file
	watchers    []func()
	logger      *slog.Logger
}

type file struct {
	path string
	list atomic.Pointer[blocklist]
	// loaded is the version that was last read, and seen the version at the last poll.
	loaded, seen stamp
}

// stamp tells versions of a file apart.
type stamp struct{ size, modified int64 }

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// New reads the files. It gives nil if there are no lists.
func New(config Config, logger *slog.Logger) (p *Policy, err error) {
	if len(config.Allow)+len(config.Deny)+len(config.Blocklists) == 0 {
		return nil, nil
	}
	p = &Policy{logger: logger}
	p.allow, err = hostSet("--allow-hosts", config.Allow)
	if err != nil {
		return nil, err
	}
	p.deny, err = hostSet("--deny-hosts", config.Deny)
	if err != nil {
		return nil, err
	}
	for _, path := range config.Blocklists {
		f := &file{path: path, seen: stampOf(path)}
		if err := p.load(f); err != nil {
			return nil, err
		}
		p.files = append(p.files, f)
	}
	return p, nil
}

func hostSet(flag string, names []string) (map[string]bool, error) {
	hosts := map[string]bool{}
	for _, name := range names {
		host := listedHost(strings.TrimSpace(name))
		if host == "" {
			return nil, fmt.Errorf("%s: %q is not a host name, such as example.org", flag, name)
		}
		hosts[host] = true
	}
	return hosts, nil
}

func (p *Policy) load(f *file) error {
	f.loaded = f.seen
	list, err := readBlocklist(f.path)
	if err != nil {
		return fmt.Errorf("--blocklist %s: %w", f.path, err)
	}
	if list.skipped > 0 {
		p.logger.Warn("a blocklist has lines that are neither hosts nor URLs", "file", f.path, "lines", list.skipped, "first", list.firstSkipped)
	}
	f.list.Store(list)
	p.logger.Info("read a blocklist", "file", f.path, "entries", len(list.entries))
	return nil
}

// OnChange registers a function to call after a blocklist is reloaded. Call it before Run.
func (p *Policy) OnChange(changed func()) {
	if p != nil {
		p.watchers = append(p.watchers, changed)
	}
}

// Run watches the files until ctx ends. It reloads a changed file once two polls in a row find it the same.
func (p *Policy) Run(ctx context.Context) error {
	for retry.Pause(ctx, pollEvery) {
		for _, f := range p.files {
			before := f.seen
			f.seen = stampOf(f.path)
			stillChanging := f.seen != before
			if stillChanging || f.seen == f.loaded {
				continue
			}
			if err := p.load(f); err != nil {
				p.logger.Error("the blocklist stays as it was", "error", err)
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
		allowed := len(p.allow) == 0
		for name := range parents(host) {
			allowed = allowed || p.allow[name]
			if p.deny[name] {
				return fmt.Sprintf("leads to %s, which the operator has denied", host)
			}
		}
		if !allowed {
			return fmt.Sprintf("leads to %s, which is not among the hosts that the operator allows", host)
		}
		for _, f := range p.files {
			if f.list.Load().covers(host, url) {
				return fmt.Sprintf("leads to an address at %s that is on the blocklist %s", host, filepath.Base(f.path))
			}
		}
	}
	return ""
}

// parents gives a host and each domain above it.
func parents(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(host) {
			_, parent, found := strings.Cut(host, ".")
			if !found {
				return
			}
			host = parent
		}
	}
}
