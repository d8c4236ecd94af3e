package sqlitestore

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/base/sqlitedb"
)

// writeFormat4 stores the model as a release without owners' roll-ups did, with its last rows still pending.
func writeFormat4(t *testing.T, path string, m *model) {
	db, err := sqlitedb.Open(t.Context(), path, migrations[:4])
	must(t, err)
	s := &Store{db: db}
	defer func() { must(t, s.Close()) }()
	var parts []store.Part
	for _, row := range m.more(120) {
		parts = append(parts, row.Part())
	}
	pending := m.more(10)
	must(t, s.update(t.Context(), func(tx *txn) error {
		ids := map[string]int{}
		for n, event := range m.events {
			ids[event.GetKey().GetCode()] = n + 1
			must(t, tx.exec(`INSERT INTO links (id, domain, code, owner, imported) VALUES (?, '', ?, ?, ?)`,
				n+1, event.GetKey().GetCode(), event.GetOwner(), event.GetImportedClicks()))
		}
		for _, row := range m.rows {
			must(t, tx.exec(`UPDATE links SET clicks = clicks + ?, bots = bots + ? WHERE id = ?`, row.Clicks, row.Bots, ids[row.Key.Code]))
		}
		for _, row := range pending {
			must(t, tx.exec(`INSERT INTO pending (link, start, clicks, bots, visitors, details) VALUES (?, ?, ?, ?, ?, ?)`,
				ids[row.Key.Code], int64(row.Start), row.Clicks, row.Bots, row.Visitors, blob.EncodeDetails(row.Details)))
		}
		rollUp := store.NewRollUp(parts, clicks.Tiers[:]...)
		for _, bucket := range rollUp.Buckets {
			p, err := rollUp.AddTo(new(bucket.Empty()))
			must(t, err)
			must(t, tx.exec(`INSERT INTO buckets (link, width, start, clicks, bots, visitors, shares, details) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				ids[p.Key.Code], int64(p.Width), int64(p.Start), p.Clicks, p.Bots, p.Visitors, p.Shares, blobOrNull(blob.EncodeDetails(p.Details))))
		}
		return tx.exec(`DELETE FROM buckets WHERE width = 1 AND start < ?`, int64(modelMinutes))
	}))
}

func TestAnOlderFileGainsOwnersRollUpsThroughInterruptions(t *testing.T) {
	path, m := filepath.Join(t.TempDir(), "analytics.db"), newModel(1)
	writeFormat4(t, path, m)
	errKilled := errors.New("killed before the commit")
	turns := 0
	for more := true; more; turns++ {
		s, err := Open(t.Context(), path)
		must(t, err)
		s.limits = mixed
		s.backfillBulk = 8 * leastBulk
		for _, outcome := range []error{errKilled, nil} {
			err := s.update(t.Context(), func(tx *txn) error {
				next, err := tx.backfillSome(0, s.limits)
				must(t, err)
				more = next != nil
				return outcome
			})
			if !errors.Is(err, outcome) {
				t.Fatal(err)
			}
		}
		add(t, s, m.more(4)...)
		if turns%3 == 1 {
			must(t, s.rollUp(t.Context()))
		}
		if turns == 8 {
			m.erase(t, s, 0)  // It has been copied,
			m.erase(t, s, 10) // and this one has not.
		}
		m.compare(t, s, fmt.Sprint("after turn ", turns))
		if !more {
			maintain(t, s)
			m.compare(t, s, "at the end")
			plain := count(t, s, `buckets WHERE substr(details, 1, 1) != x'00'`)
			if left, owners := count(t, s, `backfill`), count(t, s, `owner_buckets`); left > 0 || owners == 0 || plain > 0 {
				t.Errorf("%d links are left, owners have %d buckets, and %d buckets have plain detail", left, owners, plain)
			}
		}
		must(t, s.Close())
	}
	if turns <= len(m.events) {
		t.Errorf("%d turns cannot have stopped within a link", turns)
	}
}

func TestARestoredStoreIsAsSmallAsItsSource(t *testing.T) {
	m, source, restored := newModel(2), open(t), open(t)
	m.put(t, source)
	add(t, source, m.more(100)...)
	maintain(t, source)
	must(t, restored.BeginSeed(t.Context()))
	var parts []store.Part
	reached, err := source.Export(t.Context(), modelMinutes, func(part store.Part, _ uint64) error {
		parts = append(parts, part)
		return nil
	})
	must(t, err)
	must(t, restored.Seed(t.Context(), parts))
	must(t, restored.EndSeed(t.Context(), reached))

	// A link whose event never comes holds up no other, and counts for everyone.
	orphan := m.events[1]
	m.events = append(m.events[:1:1], m.events[2:]...)
	m.put(t, restored)
	maintain(t, restored)
	m.compare(t, restored, "without one event")
	if left := count(t, restored, `backfill`); left != 1 {
		t.Errorf("%d links are left to the backfill, want 1", left)
	}
	m.events = append(m.events, orphan)
	m.put(t, restored)
	maintain(t, restored)
	m.compare(t, restored, "with every event")
	if buckets, loose := count(t, restored, `buckets`), count(t, restored, `loose`); buckets > 0 || loose > count(t, source, `loose`) {
		t.Errorf("the restored store has %d buckets and %d loose rows", buckets, loose)
	}
}
