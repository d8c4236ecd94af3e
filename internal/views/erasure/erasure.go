// Package erasure carries out erasures in the background. Each step can be repeated, and is confirmed
// in the control log once it is done, so a crash or a cut only delays it.
package erasure

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	"waypost/internal/views/controlview"
	pb "waypost/proto"
)

const (
	// LookEvery is how often a role should look for steps that are due.
	LookEvery = 500 * time.Millisecond
	// atOnce erasures share one reading of the logs.
	atOnce      = 5000
	retryAfter  = 3 * time.Second
	headTimeout = 2 * time.Second
)

// Eraser does the local region's steps.
type Eraser struct {
	Mesh    *mesh.Mesh
	Control *controlview.View
	Logger  *slog.Logger

	links  keptScans[linkScan]
	clicks keptScans[clickScan]
	moves  moves
}

// Due is the erasures that a step is being done for.
type Due []control.Erasure

// targets is what some erasures cover.
type targets struct {
	asked  map[control.Target]bool
	owners Owners
}

func (d Due) targets(owners Owners) targets {
	asked := make(map[control.Target]bool, len(d))
	for _, erasure := range d {
		asked[erasure.Target] = true
	}
	return targets{asked, owners}
}

// cover takes the key and the owner that a record names.
func (t targets) cover(key *pb.LinkKey, owner string) bool {
	owner = t.owners.Of(key, owner)
	return t.asked[control.Target{Key: link.KeyOf(key)}] || owner != "" && t.asked[control.Target{Owner: owner}]
}

// Do calls work if the step is due for any erasure, and confirms it if work succeeds.
// It returns the erasures that it has confirmed. The stats step ends with FinishStats instead.
func (e *Eraser) Do(ctx context.Context, step control.Step, work func(context.Context, Due) error) Due {
	if e.Control.Ready() != nil {
		return nil
	}
	var due Due
	for _, erasure := range e.erasuresWith(step) {
		if len(due) < atOnce && e.isDue(erasure.ID, step) {
			due = append(due, erasure)
		}
	}
	if len(due) == 0 {
		return nil
	}
	err := work(ctx, due)
	if err == nil {
		err = e.confirm(ctx, step, due)
	}
	if err != nil {
		e.BackOff(ctx, step, err)
		return nil
	}
	return due
}

func (e *Eraser) erasuresWith(step control.Step) []control.Erasure {
	if step == control.PersonNoted || step == control.PersonErased {
		return e.Control.PersonErasures()
	}
	return e.Control.Erasures()
}

func (e *Eraser) confirm(ctx context.Context, step control.Step, due Due) error {
	done := &pb.ErasureStep{Step: string(step)}
	for _, erasure := range due {
		done.ErasureIds = append(done.ErasureIds, erasure.ID)
	}
	result, err := rpc.Send(ctx, e.Mesh.Local, &pb.Command{Actor: rpc.Itself(), Action: &pb.Command_ConfirmErasure{ConfirmErasure: done}})
	if err != nil {
		return err
	}
	return e.Control.Cursors.Wait(ctx, result.GetPosition())
}

// BackOff logs that a step has failed, and waits before it is tried again.
func (e *Eraser) BackOff(ctx context.Context, step control.Step, err error) {
	if ctx.Err() == nil {
		e.Logger.Warn("a step of an erasure failed, and will be tried again", "step", step, "error", err)
		retry.Pause(ctx, retryAfter)
	}
}

func (e *Eraser) isDue(id string, step control.Step) bool {
	done := func(region *mesh.Origin, step control.Step) bool {
		return !e.Control.Confirmed(id, region.ID, step).IsZero()
	}
	doneEverywhere := func(step control.Step) bool {
		return !slices.ContainsFunc(e.Mesh.Origins, func(o *mesh.Origin) bool { return !o.Retired() && !done(o, step) })
	}
	switch {
	case done(e.Mesh.Local, step):
		return false
	case step == control.LinksErased:
		return doneEverywhere(control.Sealed)
	case step == control.PersonErased:
		return doneEverywhere(control.PersonNoted)
	}
	return true
}

func head(ctx context.Context, origin *mesh.Origin, log eventlog.Log) (eventlog.HeadInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	return eventlog.Head(ctx, origin, log)
}
