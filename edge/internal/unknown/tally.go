package unknown

import (
	"hash/maphash"

	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/unknowncodes"
)

const (
	// codesPerClient is how many unknown codes a client can ask for in a day before it counts as a scanner.
	codesPerClient = 5
	maxClients     = 16384
	// maxUnsaved bounds each half of a change.
	maxUnsaved = 16384
)

// visit is a person's request for a code without a link.
type visit struct {
	// client is from scan.ClientOf.
	client    string
	requested link.Key
}

// history is what a client that is not yet a scanner has asked for.
type history struct {
	asked   int
	counted []link.Key
}

// tally counts one day at one edge. Only ignores is safe for concurrent use.
type tally struct {
	day     unknowncodes.Day
	markKey [32]byte
	seed    maphash.Seed
	// seen holds three kinds of visit: whole ones, a scanner without a code, and a code without a client.
	seen    filter
	clients map[string]history
	unsaved unknowncodes.Change
}

func newTally(day unknowncodes.Day, markKey [32]byte) *tally {
	return &tally{day: day, markKey: markKey, seed: maphash.MakeSeed(), clients: map[string]history{}, unsaved: noChange()}
}

func noChange() unknowncodes.Change {
	return unknowncodes.Change{Added: unknowncodes.Counts{}, Withdrawn: map[link.Key]int64{}}
}

// ignores reports whether a visit is a scanner's, a repeat, or a browser's own.
func (t *tally) ignores(v visit) bool {
	return t.has(visit{client: v.client}) || t.has(v) || isAsset(v.requested.Code)
}

func (t *tally) has(v visit) bool { return t.seen.has(t.hash(v)) }

func (t *tally) remember(v visit) { t.seen.add(t.hash(v)) }

// hash avoids maphash.Comparable, which would move the strings to the heap.
func (t *tally) hash(v visit) uint64 {
	var h maphash.Hash
	h.SetSeed(t.seed)
	for _, part := range [...]string{v.client, v.requested.Domain, v.requested.Code} {
		_, _ = h.WriteString(part) // Never fails.
		_ = h.WriteByte(0)
	}
	return h.Sum64()
}

func (t *tally) add(v visit) {
	if t.ignores(v) {
		return
	}
	past := t.clients[v.client]
	if past.asked == codesPerClient || isProbe(v.requested.Code) {
		t.banScanner(v.client)
		return
	}
	past.asked++
	alias, possible := aliasFor(v.requested)
	if possible && !t.has(visit{v.client, alias}) {
		t.count(v.client, alias)
		past.counted = append(past.counted, alias)
	}
	if v.requested != alias {
		t.remember(v)
	}
	t.keepHistory(v.client, past)
}

func (t *tally) count(client string, alias link.Key) {
	if len(t.unsaved.Added) >= maxUnsaved {
		t.unsaved.Added.Trim()
	}
	mark := secret.MAC(t.markKey, client+alias.String())
	repeated := t.has(visit{requested: alias})
	t.unsaved.Added.Add(alias, unknowncodes.Count{Visits: 1, Marks: string(mark[:1]), Repeated: repeated})
	t.remember(visit{client, alias})
	if !repeated {
		t.remember(visit{requested: alias})
	}
}

// keepHistory makes room by forgetting any other client, whose visits can then no longer be withdrawn.
func (t *tally) keepHistory(client string, past history) {
	t.clients[client] = past
	if len(t.clients) <= maxClients {
		return
	}
	for other := range t.clients {
		if other != client {
			delete(t.clients, other)
			return
		}
	}
}

// banScanner ignores a client for the rest of the day, and withdraws its visits. Otherwise the first words
// of every word list would count.
func (t *tally) banScanner(client string) {
	t.remember(visit{client: client})
	for _, alias := range t.clients[client].counted {
		if t.unsaved.Added[alias].Visits > 0 {
			t.unsaved.Added.Withdraw(alias, 1)
		} else if len(t.unsaved.Withdrawn) < maxUnsaved {
			t.unsaved.Withdrawn[alias]++
		}
	}
	delete(t.clients, client)
}

func (t *tally) hasUnsaved() bool { return len(t.unsaved.Added)+len(t.unsaved.Withdrawn) > 0 }
