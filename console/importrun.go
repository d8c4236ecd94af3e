package console

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"waypost/console/internal/importfile"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
)

const (
	// lanes rows are under way at once, which leaves a writer room for other commands.
	lanes         = 192
	laneDepth     = 8
	progressEvery = 250 * time.Millisecond
	// previewRows of a dry run are reported though nothing is wrong with them.
	previewRows   = 10
	maxRemembered = 5_000_000
)

// importRun is one import.
type importRun struct {
	*Console
	caller   control.Key
	in       *importInput
	file     *importfile.File
	fallback string
	domains  map[string]string // From the file's hosts.
	owning   sync.Mutex

	mu      sync.Mutex
	summary api.ImportSummary
	out     *bufio.Writer
}

type queuedRow struct {
	importfile.Row
	preview bool
}

func (r *importRun) run(ctx context.Context, out *bufio.Writer) error {
	r.out = out
	reporting, stopReporting := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for alive := true; alive; alive = retry.Pause(reporting, progressEvery) {
			r.progress()
		}
	})
	err := r.dispatch(ctx)
	stopReporting()
	reporter.Wait()
	if errors.Is(err, context.Canceled) {
		r.summary.Stopped = "the server is stopping"
	} else if err != nil {
		r.summary.Stopped = r.api.Problem(context.WithoutCancel(ctx), err).Detail
	}
	r.progress()
	r.write(api.ImportLine{Summary: &r.summary})
	return nil
}

// dispatch keeps the rows about one code in one lane, so that they are done in the file's order.
func (r *importRun) dispatch(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var queues [lanes]chan *queuedRow
	for i := range queues {
		queues[i] = make(chan *queuedRow, laneDepth)
		group.Go(func() error {
			for row := range queues[i] {
				report, err := r.take(ctx, &row.Row)
				if err != nil {
					return err
				}
				r.report(report, row.preview)
			}
			return nil
		})
	}
	group.Go(func() error {
		defer func() {
			for _, queue := range queues {
				close(queue)
			}
		}()
		rows := 0
		// Otherwise a code's second row meets the link of its first.
		var lines map[uint64]int
		if r.in.Update || r.in.DryRun {
			lines = map[uint64]int{}
		}
		return r.file.Each(func(row importfile.Row) error {
			name := cmp.Or(row.Link.Code, row.Link.LongURL)
			if row.Link.SameAs != nil {
				name = row.Link.SameAs.Code
			}
			if rows++; lines != nil && row.Link.Code != "" && row.Err == nil {
				key := xxhash.Sum64String(link.NewKey(r.domains[row.Link.Domain], row.Link.Code).String())
				if first, seen := lines[key]; seen {
					row.Err = fmt.Errorf("line %d has the same code", first)
				} else if len(lines) < maxRemembered {
					lines[key] = row.Line
				}
			}
			select {
			case queues[xxhash.Sum64String(link.NewKey("", name).Folded().Code)%lanes] <- &queuedRow{row, r.in.DryRun && rows <= previewRows}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return group.Wait()
}

func (r *importRun) report(row api.ImportRow, preview bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch row.Outcome {
	case api.RowCreated:
		r.summary.Created++
	case api.RowUpdated:
		r.summary.Updated++
	case api.RowUnchanged:
		r.summary.Unchanged++
	default:
		r.summary.LeftOut++
	}
	if row.Cause != "" || preview {
		r.write(api.ImportLine{Row: &row})
	}
}

func (r *importRun) progress() {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.summary
	r.write(api.ImportLine{Progress: &api.ImportProgress{Done: s.Created + s.Updated + s.Unchanged + s.LeftOut, Total: s.Rows}})
	_ = r.out.Flush()
}

// write leaves errors alone: a caller who has gone ends the context.
func (r *importRun) write(line api.ImportLine) { _ = json.NewEncoder(r.out).Encode(line) }
