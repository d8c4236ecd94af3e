package cassandrastore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"waypost/internal/views/linkstore"
)

// A request costs both sides more than a row does, so rows travel in unlogged batches.
const (
	// Cassandra logs a warning for a batch of over 10 partitions or 5 KiB. One partition may be of any size.
	batchRows  = 10
	batchBytes = 4 << 10
	// rowOverhead is about what Cassandra counts for a row beside its key and value.
	rowOverhead = 80
)

const (
	insertRow      = `INSERT INTO link_rows (key, claim, ord, value) VALUES (?, ?, ?, ?) USING TIMESTAMP ?`
	insertExpiring = `INSERT INTO link_rows (key, claim, ord, value, expires_at) VALUES (?, ?, ?, ?, ?) USING TIMESTAMP ? AND TTL ?`
	// The timestamp also hides an earlier row that is written later.
	deleteEarlier = `DELETE FROM link_rows USING TIMESTAMP ? WHERE key = ? AND claim = ? AND ord < ?`
)

// Put takes write timestamps from the event's epoch and version and from the log's sequence, so
// no clock has a say and a late projector cannot move anything back.
func (s *Store) Put(ctx context.Context, rows []linkstore.Row, checkpoint linkstore.Checkpoint) error {
	writes, writing := errgroup.WithContext(ctx)
	writes.SetLimit(s.load.writes)
	rows = inRingOrder(rows)
	for len(rows) > 0 && writing.Err() == nil {
		batch := rows[:batchLength(rows)]
		rows = rows[len(batch):]
		writes.Go(func() error { return s.insert(writing, batch) })
	}
	if err := errors.Join(writes.Wait(), ctx.Err()); err != nil {
		return err
	}
	return s.query(ctx, `INSERT INTO checkpoints (scope, origin, sequence, checksum) VALUES (0, ?, ?, ?) USING TIMESTAMP ?`,
		checkpoint.Origin, checkpoint.Sequence, checkpoint.Checksum, checkpoint.Sequence).Exec()
}

// batchLength is how many of the first rows go in one batch. An erasure, which also writes to a second table, goes alone.
func batchLength(rows []linkstore.Row) int {
	size := 0
	for i, row := range rows {
		size += len(row.Key) + len(row.Value) + rowOverhead
		if i == batchRows || size > batchBytes || row.Erases {
			return max(i, 1)
		}
	}
	return len(rows)
}

func (s *Store) insert(ctx context.Context, rows []linkstore.Row) error {
	session := s.session.Load()
	batch := session.NewBatch(gocql.UnloggedBatch).WithContext(ctx)
	for _, row := range rows {
		claim, order := row.Rank.Claim, row.Rank.Order
		if row.ExpiresAt.IsZero() {
			batch.Query(insertRow, row.Key, claim, order, row.Value, order)
		} else if life := int64(math.Ceil(time.Until(row.ExpiresAt).Seconds())); life > 0 {
			batch.Query(insertExpiring, row.Key, claim, order, row.Value, row.ExpiresAt.Unix(), order, life)
		}
		if row.Erases {
			batch.Query(deleteEarlier, order, row.Key, claim, order)
			batch.Query(`INSERT INTO unconfirmed_erasures (key, claim, ord) VALUES (?, ?, ?) USING TIMESTAMP ?`, row.Key, claim, order, order)
		}
	}
	if batch.Size() == 0 {
		return nil
	}
	return session.ExecuteBatch(batch)
}

// Scrub repeats on every replica the erasures that Put has written to a quorum. It fails while one of those
// replicas is away, so an erasure is not confirmed until no replica can serve the erased rows.
func (s *Store) Scrub(ctx context.Context) error {
	return s.scan(ctx, `SELECT key, claim, ord FROM unconfirmed_erasures`, func(page *gocql.Iter) error {
		writes, writing := errgroup.WithContext(ctx)
		writes.SetLimit(s.load.writes)
		for {
			var erasure linkstore.Row
			if !page.Scan(&erasure.Key, &erasure.Rank.Claim, &erasure.Rank.Order) {
				return errors.Join(page.Close(), writes.Wait())
			}
			writes.Go(func() error { return s.eraseEverywhere(writing, erasure) })
		}
	})
}

func (s *Store) eraseEverywhere(ctx context.Context, erasure linkstore.Row) error {
	key, claim, order := erasure.Key, erasure.Rank.Claim, erasure.Rank.Order
	if err := s.query(ctx, deleteEarlier, order, key, claim, order).Consistency(gocql.All).Exec(); err != nil {
		return fmt.Errorf("erase from every Cassandra replica: %w", err)
	}
	return s.query(ctx, `DELETE FROM unconfirmed_erasures USING TIMESTAMP ? WHERE key = ? AND claim = ? AND ord = ?`, order, key, claim, order).Exec()
}
