package verify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"waypost/internal/base/sqlitedb"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

const writeRows = 10_000

// kind says where an event was seen.
type kind int

const (
	dueEvents   kind = iota // in a log, before the catalogue was read
	laterEvents             // in a log, since then
	heldEvents              // in the catalogue
)

// scratch sorts the events by link on disk, since there can be more than memory holds.
type scratch struct {
	dir     string
	db      *sqlitedb.DB
	waiting []note
}

type note struct {
	kind    kind
	key     link.Key
	rank    link.Rank
	version int64
	digest  int64
}

func openScratch(ctx context.Context) (*scratch, error) {
	dir, err := os.MkdirTemp("", "waypost-verify-")
	if err != nil {
		return nil, err
	}
	db, err := sqlitedb.Open(ctx, filepath.Join(dir, "notes.db"),
		[]string{`CREATE TABLE notes (kind, domain, code, rank_claim, rank_order, version, digest)`})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &scratch{dir: dir, db: db}, nil
}

func (s *scratch) close() error { return errors.Join(s.db.Close(), os.RemoveAll(s.dir)) }

func (s *scratch) add(ctx context.Context, as kind, event *pb.LinkEvent) error {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(event)
	if err != nil {
		return err
	}
	s.waiting = append(s.waiting,
		note{as, link.KeyOf(event.GetKey()), link.RankOf(event), int64(event.GetVersion()), int64(xxhash.Sum64(encoded))})
	if len(s.waiting) < writeRows {
		return nil
	}
	return s.flush(ctx)
}

func (s *scratch) flush(ctx context.Context) error {
	defer func() { s.waiting = s.waiting[:0] }()
	return s.db.Update(ctx, func(tx *sql.Tx) error {
		insert, err := tx.Prepare(`INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?)`)
		for _, n := range s.waiting {
			if err == nil {
				_, err = insert.Exec(n.kind, n.key.Domain, n.key.Code, n.rank.Claim, n.rank.Order, n.version, n.digest)
			}
		}
		return err
	})
}

func (s *scratch) compare(ctx context.Context, differs func(string)) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	rows, err := s.db.Read.QueryContext(ctx, `SELECT * FROM notes ORDER BY domain, code, kind DESC`)
	if err != nil {
		return err
	}
	defer rows.Close()
	var current verdict
	for rows.Next() {
		var n note
		if err := rows.Scan(&n.kind, &n.key.Domain, &n.key.Code, &n.rank.Claim, &n.rank.Order, &n.version, &n.digest); err != nil {
			return err
		}
		if n.key != current.key {
			current.report(differs)
			current = verdict{key: n.key}
		}
		current.add(n)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	current.report(differs)
	return nil
}

// verdict takes one link's notes, the catalogue's first.
type verdict struct {
	key       link.Key
	held, due *note
	logged    bool // the logs have the link
	genuine   bool // and the very event that is held
}

func (v *verdict) add(n note) {
	if n.kind == heldEvents {
		v.held = &n
		return
	}
	v.logged = true
	v.genuine = v.genuine || v.held != nil && v.held.digest == n.digest
	if n.kind == dueEvents && (v.due == nil || n.rank.Beats(v.due.rank)) {
		v.due = &n
	}
}

func (v *verdict) report(differs func(string)) {
	switch {
	case v.held == nil:
		if v.due != nil {
			differs(fmt.Sprintf("%s is missing from the catalogue", v.key))
		}
	case !v.logged:
		differs(fmt.Sprintf("%s is extra: it is in the catalogue and in no link log", v.key))
	case v.due != nil && v.due.rank.Beats(v.held.rank):
		differs(fmt.Sprintf("%s is stale: the catalogue has version %d and the log version %d", v.key, v.held.version, v.due.version))
	case !v.genuine:
		differs(fmt.Sprintf("%s differs: the catalogue's version %d is in no link log", v.key, v.held.version))
	}
}
