package analytics

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/ingest"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// maxSavedBytes is well above the largest part that a store exports.
const maxSavedBytes = 128 << 20

// Save writes all stats as of one point in the click logs, while a server can be running on the
// store. It gives that point, as the last sequence counted of each origin.
func Save(ctx context.Context, m *mesh.Mesh, from Store, to io.Writer, progress func(done, total uint64)) (map[uint32]uint64, error) {
	source, err := from.openExisting(ctx, m.Local.ID)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if err := claim(ctx, source, m); err != nil {
		return nil, err
	}
	var done uint64
	reached, err := source.Export(ctx, clicks.HorizonAt(time.Now(), 0).Minutes, func(part store.Part, total uint64) error {
		done++
		progress(done, total)
		_, err := protodelim.MarshalTo(to, &pb.SavedStats{Entry: &pb.SavedStats_Part{Part: &pb.SavedPart{
			Key: part.Key.Proto(), Width: int64(part.Width), Start: int64(part.Start), Clicks: part.Clicks, BotClicks: part.Bots,
			Visitors: part.Visitors, Shares: part.Shares, Details: blob.EncodeDetails(part.Details),
		}}})
		return err
	})
	if err != nil {
		return nil, err
	}
	progress(done, done)
	counted := map[uint32]uint64{}
	for origin, at := range reached {
		counted[origin] = at.Sequence
		if _, err := protodelim.MarshalTo(to, &pb.SavedStats{Entry: &pb.SavedStats_Progress{Progress: &pb.SavedProgress{
			Origin: origin, Sequence: at.Sequence, Checksum: at.Checksum, Step: at.Step, Ledger: at.Ledger, AsOf: timestamppb.New(at.AsOf),
		}}}); err != nil {
			return nil, err
		}
	}
	return counted, source.EachConversion(ctx, func(conversion *pb.Conversion) error {
		_, err := protodelim.MarshalTo(to, &pb.SavedStats{Entry: &pb.SavedStats_Conversion{Conversion: conversion}})
		return err
	})
}

// saved exports what Save wrote.
type saved struct {
	from *bufio.Reader
	// next is the conversion that has been read and not yet passed on.
	next *pb.Conversion
}

func readSaved(from io.Reader) *saved { return &saved{from: bufio.NewReader(from)} }

func (s *saved) read(entry *pb.SavedStats) error {
	return protodelim.UnmarshalOptions{MaxSize: maxSavedBytes}.UnmarshalFrom(s.from, entry)
}

func (s *saved) EachConversion(ctx context.Context, visit func(*pb.Conversion) error) error {
	for s.next != nil && ctx.Err() == nil {
		if err := visit(s.next); err != nil {
			return err
		}
		var entry pb.SavedStats
		err := s.read(&entry)
		s.next = entry.GetConversion()
		switch {
		case errors.Is(err, io.EOF):
		case err != nil:
			return err
		case s.next == nil:
			return errors.New("it has an entry of another kind among its conversions")
		}
	}
	return ctx.Err()
}

func (s *saved) Export(ctx context.Context, _ clicks.Minute, visit func(store.Part, uint64) error) (map[uint32]store.Progress, error) {
	reached := map[uint32]store.Progress{}
	for ctx.Err() == nil {
		var entry pb.SavedStats
		err := s.read(&entry)
		part, at := entry.GetPart(), entry.GetProgress()
		switch {
		case errors.Is(err, io.EOF):
			return reached, nil
		case err != nil:
		case entry.GetConversion() != nil:
			s.next = entry.GetConversion()
			return reached, nil
		case part != nil:
			var details []clicks.Detail
			details, err = blob.DecodeDetails(nil, part.GetDetails())
			if err == nil {
				err = visit(store.Part{
					Key: link.KeyOf(part.GetKey()), Width: clicks.Minute(part.GetWidth()), Shares: part.GetShares(), Details: details,
					Tally: clicks.Tally{Start: clicks.Minute(part.GetStart()), Clicks: part.GetClicks(), Bots: part.GetBotClicks(), Visitors: part.GetVisitors()},
				}, 0)
			}
		case at != nil && at.GetOrigin() < snowflake.Regions:
			_, err = ingest.DecodeLedger(at.GetLedger())
			reached[at.GetOrigin()] = store.Progress{
				Place: eventlog.Place{Sequence: at.GetSequence(), Checksum: at.GetChecksum()},
				Step:  at.GetStep(), Ledger: at.GetLedger(), AsOf: at.GetAsOf().AsTime(),
			}
		default:
			err = errors.New("it has an entry of an unknown kind")
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// CheckSaved reads what Save wrote, and stores nothing.
func CheckSaved(ctx context.Context, from io.Reader) error {
	source := readSaved(from)
	if _, err := source.Export(ctx, 0, func(store.Part, uint64) error { return nil }); err != nil {
		return err
	}
	return source.EachConversion(ctx, func(*pb.Conversion) error { return nil })
}

// Loader fills an empty store from what Save wrote. The catalogue is left to the server.
type Loader struct{ target store.Store }

// NewLoader refuses a store that holds links or clicks, other than those of an unfinished Load,
// or that belongs to a system with another secret.
func NewLoader(ctx context.Context, to Store, region uint32, fingerprint string) (*Loader, error) {
	target, _, err := to.openMigrated(ctx, region)
	if err != nil {
		return nil, err
	}
	err = checkEmpty(ctx, target)
	if err == nil {
		err = claimFor(ctx, target, fingerprint)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the stats store: %w", err), target.Close())
	}
	return &Loader{target}, nil
}

func checkEmpty(ctx context.Context, db store.Store) error {
	unfinished := errors.Is(db.Complete(ctx), store.ErrSeeding)
	for origin := range uint32(snowflake.Regions) {
		place, err := db.LinkPlace(ctx, origin)
		var progress store.Progress
		if err == nil && !unfinished {
			progress, err = db.ClickProgress(ctx, origin)
		}
		if err != nil {
			return err
		}
		if place.Sequence > 0 || progress.Step > 0 {
			return errors.New("it already holds data: name a new database or file, or remove that one")
		}
	}
	return nil
}

// Load stores the stats. No server can use the store until it has succeeded.
func (l *Loader) Load(ctx context.Context, from io.Reader) error {
	if err := l.target.BeginSeed(ctx); err != nil {
		return err
	}
	return copyClicks(ctx, readSaved(from), l.target, func(uint64, uint64) {})
}

// Close lets go of the store.
func (l *Loader) Close() error { return l.target.Close() }
