package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/app/client"
	"waypost/internal/app/datadir"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	maxErasureTime   = 5 * time.Minute
	maxErasureWrites = 5 // times the size of the logs
	// erasurePatience ends the measurement of an erasure that is far too slow.
	erasurePatience = 2 * maxErasureTime
	erasureBulk     = 200
	// Of each owner's links, one in editedEvery is edited, and one in clickedEvery clicked.
	editedEvery, clickedEvery = 10, 50
)

// tenant is an owner whose destinations and referrers all contain its trace.
type tenant struct {
	name, trace, key string
	codes            []string
}

// measureErasure erases one of two owners, whose links alternate in the embedded default's logs.
func measureErasure(ctx context.Context, s *session) (rows []row, err error) {
	system, err := s.serve(rig.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	links := s.links / 10
	leaving, staying := &tenant{name: "leaving", trace: "zqxerased"}, &tenant{name: "staying", trace: "zqxkept"}
	progress("  making %s links for each of two owners", grouped(links))
	filling, whileFilling := errgroup.WithContext(ctx)
	filling.Go(func() error { return leaving.fill(whileFilling, system, links) })
	filling.Go(func() error { return staying.fill(whileFilling, system, links) })
	if err := filling.Wait(); err != nil {
		return nil, err
	}
	if err := awaitQuietDisk(ctx, system.Process); err != nil {
		return nil, err
	}
	if found, err := system.FilesHolding(leaving.trace); len(found) == 0 {
		return nil, errors.Join(errors.New("the search finds nothing before the erasure"), err)
	}

	rows, err = timeErasure(ctx, system, leaving, staying)
	if err != nil {
		return rows, err
	}
	found, err := system.FilesHolding(leaving.trace)
	if err != nil {
		return rows, err
	}
	for _, path := range found {
		progress("  erased text is left in %s", path)
	}
	broken := 0
	for i := range staying.codes {
		if staying.visit(ctx, system, i) != nil {
			broken++
		}
	}
	return append(rows,
		row{what: "Files that hold an erased destination or referrer", figure: grouped(len(found)), target: "0", met: len(found) == 0},
		row{what: "The other owner's links that no longer work", figure: grouped(broken), target: "0", met: broken == 0},
	), nil
}

func timeErasure(ctx context.Context, system *rig.System, leaving, staying *tenant) ([]row, error) {
	logs, err := bytesUnder(datadir.Dir(system.DataDir).Logs())
	if err != nil {
		return nil, err
	}
	before, err := system.Process.Written()
	if err != nil {
		return nil, err
	}
	progress("  erasing one of them")
	began := time.Now()
	if _, err := system.Admin().EraseOwner(ctx, leaving.name); err != nil {
		return nil, err
	}
	stopProbing := staying.probe(ctx, system)
	peakResident := watchResident(ctx, system.Process)
	unfinished := system.ErasuresDone(ctx)
	for unfinished != nil && time.Since(began) < erasurePatience && retry.Pause(ctx, 200*time.Millisecond) {
		unfinished = system.ErasuresDone(ctx)
	}
	took := time.Since(began)
	peak := peakResident()
	probed := stopProbing()
	after, err := system.Process.Written()
	if err != nil {
		return nil, err
	}
	written := compared("Written meanwhile, against the size of the logs", mebibytes, float64(after-before), float64(logs))
	return append([]row{
		{
			what: fmt.Sprintf("Erasing an owner with %s links", grouped(len(leaving.codes))), figure: fmt.Sprintf("%.0f s", took.Seconds()),
			target: "< 300 s", met: unfinished == nil && took < maxErasureTime,
		},
		written.withTarget(fmt.Sprintf("≤ %d×", maxErasureWrites), after-before <= maxErasureWrites*logs),
		{what: "Peak memory meanwhile", figure: mebibytes(float64(peak))},
	}, probed...), unfinished
}

func (t *tenant) destination(i int) string {
	return fmt.Sprintf("%s&item=%s%d", destination, t.trace, i)
}

func (t *tenant) fill(ctx context.Context, system *rig.System, links int) error {
	key, err := system.NewOwner(ctx, t.name)
	if err != nil {
		return err
	}
	t.key = key.Token
	for len(t.codes) < links {
		first := len(t.codes)
		if err := t.addBulk(ctx, system.Client(t.key), min(erasureBulk, links-first)); err != nil {
			return err
		}
		for i := first; i < len(t.codes); i += clickedEvery {
			if err := t.visit(ctx, system, i); err != nil {
				return err
			}
		}
	}
	return nil
}

// addBulk creates links, and edits some of them.
func (t *tenant) addBulk(ctx context.Context, owner *client.Client, count int) error {
	bulk := func(action string, items any) (*api.BulkResult, error) {
		result, err := owner.Bulk(ctx, action, items)
		if err == nil && result.Failed > 0 {
			err = fmt.Errorf("%d items of a bulk %s failed", result.Failed, action)
		}
		return result, err
	}
	var links []api.NewLink
	for i := len(t.codes); len(links) < count; i++ {
		links = append(links, api.NewLink{LongURL: t.destination(i), Title: fmt.Sprint("Spring sale, item ", i)})
	}
	created, err := bulk("create", links)
	if err != nil {
		return err
	}
	var edits []map[string]string
	for i, result := range created.Results {
		t.codes = append(t.codes, result.Link.Code)
		if i%editedEvery == 0 {
			edits = append(edits, map[string]string{"code": result.Link.Code, "title": "Summer sale"})
		}
	}
	_, err = bulk("edit", edits)
	return err
}

func (t *tenant) visit(ctx context.Context, system *rig.System, i int) error {
	response, err := system.Visit(ctx, rig.Request{Target: "/" + t.codes[i], Header: rig.Header{"Referer": "https://" + t.trace + ".example/"}})
	if err == nil && response.Location() != t.destination(i) {
		err = fmt.Errorf("/%s answered %d, to %q", t.codes[i], response.Status, response.Location())
	}
	return err
}

// probe creates a link and visits another, ten times a second and without retries, until stop is called.
func (t *tenant) probe(ctx context.Context, system *rig.System) (stop func() []row) {
	create := rig.Request{
		Method: http.MethodPost, Target: "/v1/shorten", Body: fmt.Sprintf(`{"long_url": %q}`, t.destination(0)),
		Header: rig.Header{"Authorization": "Bearer " + t.key, "Content-Type": "application/json"},
	}
	var times []float64
	failed := 0
	whileProbing, cancel := context.WithCancel(ctx)
	var probing sync.WaitGroup
	probing.Go(func() {
		for i := 0; len(times) == 0 || retry.Pause(whileProbing, 100*time.Millisecond); i++ {
			began := time.Now()
			response, createErr := rig.Send(ctx, system.APIURL, create)
			visitErr := t.visit(ctx, system, i%len(t.codes))
			times = append(times, time.Since(began).Seconds()*1000)
			if createErr != nil || visitErr != nil || response.Status != http.StatusCreated {
				failed++
			}
		}
	})
	return func() []row {
		cancel()
		probing.Wait()
		return []row{
			{what: fmt.Sprintf("Failures in the other owner's %d creates and visits meanwhile", len(times)), figure: grouped(failed), target: "0", met: failed == 0},
			{what: "A create and a visit: median, slowest", figure: millis(median(times)) + ", " + millis(slices.Max(times))},
		}
	}
}

// awaitQuietDisk returns once the stores have caught up, so that their writes are not put down to the erasure.
func awaitQuietDisk(ctx context.Context, process *rig.Process) error {
	const quietFor, quietBytes = 12 * time.Second, 2 << 20
	var before uint64
	for range 25 {
		if !retry.Pause(ctx, quietFor) {
			return ctx.Err()
		}
		written, err := process.Written()
		if err != nil || written-before < quietBytes {
			return err
		}
		before = written
	}
	return errors.New("the process does not stop writing")
}

func bytesUnder(dir string) (total uint64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += uint64(info.Size())
		}
		return err
	})
	return total, err
}
