package importer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"waypost/console/internal/importfile"
	"waypost/console/internal/service"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
)

const (
	// lanes is how many rows are under way at once. It leaves a writer room for other commands.
	lanes         = 192
	laneDepth     = 8
	progressEvery = 250 * time.Millisecond
	// previewRows is how many rows a dry run reports even if nothing is wrong with them.
	previewRows   = 10
	maxRemembered = 5_000_000
	maxNotes      = 100
	// rowPatience is how long a row is retried while a role or region is away, before the import stops.
	rowPatience = 30 * time.Second
)

// Job is the import of one file.
type Job struct {
	importer *Importer
	links    *service.Import
	params   api.ImportParams
	upload   *os.File
	file     *importfile.File
	domains  map[string]string // The identity of the domain for each host in the file.

	mu      sync.Mutex
	summary api.ImportSummary
	out     *bufio.Writer
}

type queuedRow struct {
	importfile.Row
	preview bool
}

// Run imports the rows, and writes its report as JSON Lines. explain words an error for the caller.
func (j *Job) Run(ctx context.Context, out *bufio.Writer, explain func(error) string) {
	j.out = out
	reporting, stopReporting := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		j.progress()
		for retry.Pause(reporting, progressEvery) {
			j.progress()
		}
	})
	err := j.importAll(ctx)
	stopReporting()
	reporter.Wait()
	if errors.Is(err, context.Canceled) {
		j.summary.Stopped = "the server is stopping"
	} else if err != nil {
		j.summary.Stopped = explain(err)
	}
	for _, owner := range j.links.AddedOwners() {
		if len(j.summary.Notes) < maxNotes {
			j.summary.Notes = append(j.summary.Notes, fmt.Sprintf("The owner %s was added, and needs a key.", owner))
		}
	}
	j.progress()
	j.write(api.ImportLine{Summary: &j.summary})
}

func (j *Job) importAll(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var queues [lanes]chan *queuedRow
	for i := range queues {
		queues[i] = make(chan *queuedRow, laneDepth)
		group.Go(func() error {
			for row := range queues[i] {
				report, err := j.importRow(ctx, &row.Row)
				if err != nil {
					return err
				}
				j.report(report, row.preview)
			}
			return nil
		})
	}
	group.Go(func() error {
		err := j.dispatch(ctx, &queues)
		for _, queue := range queues {
			close(queue)
		}
		return err
	})
	return group.Wait()
}

// dispatch puts the rows about one code into one lane, so that they are done in the file's order.
func (j *Job) dispatch(ctx context.Context, queues *[lanes]chan *queuedRow) error {
	rows := 0
	firstLines := map[uint64]int{}
	return j.file.Each(func(row importfile.Row) error {
		rows++
		// In a plain import, a repeated code is noticed when it meets the link that its first row made.
		if j.params.Update || j.params.DryRun {
			j.refuseRepeat(&row, firstLines)
		}
		name := cmp.Or(row.Link.Code, row.Link.LongURL)
		if row.Link.SameAs != nil {
			name = row.Link.SameAs.Code
		}
		lane := xxhash.Sum64String(link.NewKey("", name).Folded().Code) % lanes
		select {
		case queues[lane] <- &queuedRow{Row: row, preview: j.params.DryRun && rows <= previewRows}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// refuseRepeat marks a row whose code an earlier line has. firstLines is keyed by the hash of a link's key.
func (j *Job) refuseRepeat(row *importfile.Row, firstLines map[uint64]int) {
	if row.Link.Code == "" || row.Err != nil {
		return
	}
	key := xxhash.Sum64String(link.NewKey(j.domains[row.Link.Domain], row.Link.Code).String())
	if first, seen := firstLines[key]; seen {
		row.Err = fmt.Errorf("line %d has the same code", first)
	} else if len(firstLines) < maxRemembered {
		firstLines[key] = row.Line
	}
}

// importRow fails only on what would stop the next rows too. A fault of this row alone goes into its report.
func (j *Job) importRow(ctx context.Context, row *importfile.Row) (api.ImportRow, error) {
	report := api.ImportRow{Line: row.Line, Outcome: api.RowLeftOut, Code: service.Shortened(row.Link.Code), LongURL: service.Shortened(row.Link.LongURL)}
	if row.Err != nil {
		report.Cause = service.Shortened(row.Err.Error())
		return report, nil //nolint:nilerr // It concerns this row alone.
	}
	incoming := j.incoming(row)
	giveUpAt := time.Now().Add(rowPatience)
	for try := 1; ; try++ {
		if err := j.links.CheckKey(); err != nil {
			return report, err
		}
		imported, err := j.links.Put(ctx, incoming)
		report.ShortURL = cmp.Or(imported.ShortURL, report.ShortURL)
		if report.Outcome != api.RowCreated { // An earlier try can have created the link.
			report.Outcome = cmp.Or(imported.Outcome, report.Outcome)
		}
		switch problem.Status(err) {
		case http.StatusOK:
			if report.Outcome == api.RowUnchanged {
				report.Cause = "it is there already"
			}
			return report, nil
		case http.StatusTooManyRequests:
			giveUpAt = time.Now().Add(rowPatience)
		case http.StatusServiceUnavailable:
		default:
			report.Outcome = api.RowLeftOut
			report.Cause = err.Error()
			return report, nil
		}
		if time.Now().After(giveUpAt) {
			return report, err
		}
		if !retry.Pause(ctx, time.Duration(min(try, 20))*50*time.Millisecond) {
			return report, ctx.Err()
		}
	}
}

// incoming replaces the file's hosts by the domains where they land.
func (j *Job) incoming(row *importfile.Row) service.Incoming {
	incoming := service.Incoming{Link: row.Link, Ours: strings.HasPrefix(j.summary.Layout, "Waypost")}
	incoming.Link.Domain = j.domains[row.Link.Domain]
	if of := row.Link.SameAs; of != nil {
		incoming.Link.SameAs = &api.PortableCode{Code: of.Code, Domain: j.domains[of.Domain]}
	}
	for _, extra := range row.Extra {
		incoming.Extra = append(incoming.Extra, api.PortableCode{Code: extra.Code, Domain: j.domains[extra.Domain]})
	}
	return incoming
}

func (j *Job) report(row api.ImportRow, preview bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch row.Outcome {
	case api.RowCreated:
		j.summary.Created++
	case api.RowUpdated:
		j.summary.Updated++
	case api.RowUnchanged:
		j.summary.Unchanged++
	default:
		j.summary.LeftOut++
	}
	if row.Cause != "" || preview {
		j.write(api.ImportLine{Row: &row})
	}
}

func (j *Job) progress() {
	j.mu.Lock()
	defer j.mu.Unlock()
	done := j.summary.Created + j.summary.Updated + j.summary.Unchanged + j.summary.LeftOut
	j.write(api.ImportLine{Progress: &api.ImportProgress{Done: done, Total: j.summary.Rows}})
	_ = j.out.Flush()
}

// write ignores errors, since a caller who has gone ends the context.
func (j *Job) write(line api.ImportLine) { _ = json.NewEncoder(j.out).Encode(line) }
