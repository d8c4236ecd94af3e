package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
)

const (
	maxUndoTime = time.Minute
	// A colleague edits one in colleagueEvery of the links that the key has edited.
	colleagueEvery = 100
	colleagueTitle = "A colleague's title"
	spoiledURL     = "https://example.org/spoiled"
	// largestBatch is the most items in a bulk call, and the most messages in JetStream's atomic batch.
	largestBatch = 1000
)

// measureUndo undoes one key's edits among many links, on SQLite and a NATS that syncs every write.
func measureUndo(ctx context.Context, s *session) (_ []row, err error) {
	if s.edits < 1 || s.edits > s.links {
		return nil, errors.New("-edits must be from 1 to -links")
	}
	dir, err := os.MkdirTemp("", "waypost-undo-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	cluster, err := s.newCluster(ctx, rig.NATSOptions{}, rig.Stores{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	system, err := serveMany(ctx, cluster, s.links, filepath.Join(dir, "links.db"))
	if err != nil {
		return nil, err
	}
	leaked, leakedErr := system.Admin().CreateKey(ctx, api.NewKey{Name: "leaked", Scope: "links"})
	manager, managerErr := system.Admin().CreateKey(ctx, api.NewKey{Name: "manager", Scope: "write"})
	if err := errors.Join(leakedErr, managerErr); err != nil {
		return nil, err
	}
	colleague := system.Client(manager.Token)

	progress("  making %s edits", grouped(s.edits))
	var edited []int
	var spoiling, retitling []map[string]string
	for i := range s.edits {
		n := i * (s.links / s.edits)
		edited = append(edited, n)
		spoiling = append(spoiling, map[string]string{"code": cluster.code(n), "long_url": spoiledURL})
		if i%colleagueEvery == 0 {
			retitling = append(retitling, map[string]string{"code": cluster.code(n), "title": colleagueTitle})
		}
	}
	since := time.Now()
	if err := editAll(ctx, system.Client(leaked.Token), spoiling); err != nil {
		return nil, err
	}
	if err := errors.Join(editAll(ctx, colleague, retitling), colleague.RevokeKey(ctx, leaked.ID)); err != nil {
		return nil, err
	}

	want := map[string]int{api.UndoRestored: len(spoiling) - len(retitling), api.UndoLeft: len(retitling)}
	progress("  undoing them")
	previewTime, err := timeUndo(ctx, colleague, api.Undo{Actor: leaked.ID, Since: since, DryRun: true}, want)
	if err != nil {
		return nil, err
	}
	before, err := system.Process.Usage()
	if err != nil {
		return nil, err
	}
	// The hardest case: the time reaches back before the first link, so the whole log is searched.
	undoTime, err := timeUndo(ctx, colleague, api.Undo{Actor: leaked.ID, Since: time.Unix(0, 0)}, want)
	if err != nil {
		return nil, err
	}
	after, err := system.Process.Usage()
	if err != nil {
		return nil, err
	}
	spoiled, lost, err := checkUndone(ctx, cluster, colleague, edited)
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
	return []row{
		{what: "A preview, from the time of the first edit", figure: seconds(previewTime)},
		{
			what:   fmt.Sprintf("Undoing %s edits among %s links, from before the first link", grouped(s.edits), grouped(s.links)),
			figure: seconds(undoTime), target: "< 60 s", met: undoTime < maxUndoTime,
		},
		{what: "Waypost's CPU time meanwhile, without NATS's", figure: seconds(after.CPU - before.CPU)},
		{what: "Links that are not as they were", figure: grouped(spoiled), target: "0", met: err == nil && spoiled == 0},
		{what: fmt.Sprintf("Lost, of a colleague's %s later edits", grouped(len(retitling))), figure: grouped(lost), target: "0", met: err == nil && lost == 0},
	}, err
}

// serveMany starts all roles in one process, and returns once both of its stores hold that many links.
func serveMany(ctx context.Context, cluster *seededCluster, links int, linksFile string) (*rig.System, error) {
	if err := cluster.fillInBatches(ctx, links); err != nil {
		return nil, err
	}
	progress("  building the link store and the catalogue")
	rebuild, err := cluster.Command("rebuild", "--to-links-file", linksFile).Start()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, rebuild.Kill)()
	if err := rebuild.Wait(rebuildLimit); err != nil || rebuild.ExitCode() != 0 {
		return nil, errors.Join(err, fmt.Errorf("rebuild failed:\n%s", rebuild.Output()))
	}
	cluster.StartWithin = rebuildLimit // It is ready once its catalogue has caught up.
	members, err := cluster.Start([]string{"edge,writer,projector,analytics,console"}, "--links-file", linksFile)
	if err != nil {
		return nil, err
	}
	return members[0], nil
}

// fillInBatches is fill for an empty log that syncs every write. A batch shares one sync.
func (c *seededCluster) fillInBatches(ctx context.Context, links int) error {
	progress("  seeding the log with %s links", grouped(links))
	batcher := &eventlog.Batcher{Origin: c.mesh.Local}
	filling, ctx := errgroup.WithContext(ctx)
	for stripe := range largestBatch {
		filling.Go(func() error {
			var last uint64
			for i := stripe; i < links; i += largestBatch {
				data, err := proto.Marshal(c.event(i))
				if err == nil {
					last, err = batcher.Append(ctx, eventlog.Stripe(stripe), last, data)
				}
				if err != nil {
					return fmt.Errorf("seed the log: %w", err)
				}
			}
			return nil
		})
	}
	c.seeded = links
	return filling.Wait()
}

func editAll(ctx context.Context, editor *client.Client, edits []map[string]string) error {
	for items := range slices.Chunk(edits, largestBatch) {
		result, err := editor.Bulk(ctx, "edit", items)
		if err != nil {
			return err
		}
		if result.Failed > 0 {
			return fmt.Errorf("%d items of a bulk edit failed", result.Failed)
		}
	}
	return nil
}

func timeUndo(ctx context.Context, manager *client.Client, request api.Undo, want map[string]int) (time.Duration, error) {
	began := time.Now()
	result, err := manager.Undo(ctx, request)
	if err != nil {
		return 0, err
	}
	for outcome, count := range want {
		if result.Counts[outcome] != count {
			return 0, fmt.Errorf("the undo's outcomes are %v, want %v", result.Counts, want)
		}
	}
	return time.Since(began), nil
}

// checkUndone reads each edited link back.
func checkUndone(ctx context.Context, cluster *seededCluster, reader *client.Client, edited []int) (spoiled, lost int, err error) {
	for i, n := range edited {
		link, err := reader.Get(ctx, cluster.code(n))
		if err != nil {
			return spoiled, lost, err
		}
		byColleague := i%colleagueEvery == 0
		switch {
		case byColleague && link.Title != colleagueTitle:
			lost++
		case !byColleague && link.LongURL != cluster.event(n).GetSettings().GetLongUrl():
			spoiled++
		}
	}
	return spoiled, lost, nil
}
