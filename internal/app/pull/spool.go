package pull

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	_ "modernc.org/sqlite" // The driver.

	"waypost/internal/domain/api"
)

// linksAtOnce is how many links a step has in memory.
const linksAtOnce = 250

// spool keeps what has been read on disk, so that memory does not grow with the size of a pull.
type spool struct{ db *sql.DB }

func openSpool(ctx context.Context) (*spool, error) {
	// Without a name, SQLite makes a private file that vanishes with its connection, also in a crash.
	db, err := sql.Open("sqlite", "")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &spool{db}
	err = s.exec(ctx, `
		CREATE TABLE links (line INTEGER PRIMARY KEY, host TEXT, code TEXT, link BLOB, left_out INTEGER DEFAULT 0, UNIQUE (host, code));
		CREATE TABLE visits (line INTEGER, at INTEGER, visit BLOB);
		CREATE INDEX visits_by_time ON visits (line, at)`)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *spool) close() { _ = s.db.Close() } // Nothing in it is needed any more.

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the pull's temporary file: %w", err)
}

// exec and query outlast their context, since database/sql can answer a cancellation by dropping the connection, and with it the file.
func (s *spool) exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.db.ExecContext(context.WithoutCancel(ctx), statement, args...)
	return spoolError(err)
}

func (s *spool) query(ctx context.Context, scan func(*sql.Rows) error, statement string, args ...any) error {
	rows, err := s.db.QueryContext(context.WithoutCancel(ctx), statement, args...)
	if err != nil {
		return spoolError(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return spoolError(err)
		}
	}
	return spoolError(rows.Err())
}

// addLinks passes over those that it has, and gives how many it has then.
func (s *spool) addLinks(ctx context.Context, links []*foreignLink) (count uint64, err error) {
	for _, l := range links {
		encoded, err := json.Marshal(l)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", l, err)
		}
		err = s.exec(ctx, `INSERT OR IGNORE INTO links (host, code, link) VALUES (?, ?, ?)`, l.Portable.Domain, l.Portable.Code, encoded)
		if err != nil {
			return 0, err
		}
	}
	err = s.query(ctx, func(row *sql.Rows) error { return row.Scan(&count) }, `SELECT coalesce(max(line), 0) FROM links`)
	return count, err
}

func (s *spool) markLeftOut(ctx context.Context, line int) error {
	return s.exec(ctx, `UPDATE links SET left_out = 1 WHERE line = ?`, line)
}

// eachPage passes on the links in the order of their lines.
func (s *spool) eachPage(ctx context.Context, take func([]*foreignLink) error) error {
	for after := 0; ctx.Err() == nil; after += linksAtOnce {
		var links []*foreignLink
		err := s.query(ctx, func(row *sql.Rows) error {
			l := new(foreignLink)
			links = append(links, l)
			var encoded []byte
			if err := row.Scan(&l.line, &l.leftOut, &encoded); err != nil {
				return err
			}
			return json.Unmarshal(encoded, l)
		}, `SELECT line, left_out, link FROM links WHERE line > ? ORDER BY line LIMIT ?`, after, linksAtOnce)
		if err != nil || len(links) == 0 {
			return err
		}
		if err := take(links); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *spool) addVisits(ctx context.Context, l *foreignLink, visits []api.PastVisit) error {
	encoded, err := json.Marshal(append([]api.PastVisit{}, visits...))
	if err != nil {
		return err
	}
	return s.exec(ctx, `INSERT INTO visits SELECT ?, unixepoch(value ->> 'at'), value FROM json_each(?)`, l.line, string(encoded))
}

// visitsOf gives a link's first visits from a time on, oldest first.
func (s *spool) visitsOf(ctx context.Context, l *foreignLink, from time.Time, limit int) (visits []api.PastVisit, err error) {
	err = s.query(ctx, func(row *sql.Rows) error {
		var encoded []byte
		if err := row.Scan(&encoded); err != nil {
			return err
		}
		visits = append(visits, api.PastVisit{})
		return json.Unmarshal(encoded, &visits[len(visits)-1])
	}, `SELECT visit FROM visits WHERE line = ? AND at >= ? ORDER BY at LIMIT ?`, l.line, from.Unix(), limit)
	return visits, err
}

func (s *spool) dropVisits(ctx context.Context) error { return s.exec(ctx, `DELETE FROM visits`) }
