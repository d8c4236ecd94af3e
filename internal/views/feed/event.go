package feed

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// itemSize stands for the size of an item in a batch, which is small and varies little.
const itemSize = 128

// Event is an event as the logs hold it. Readers share it, so it must not be changed. Show gives it as it may leave.
type Event struct {
	Type string
	At   time.Time
	// Link is the one that it is about, also for an event of an extra code.
	Link link.Key
	// Size is about what it takes in its log, in bytes.
	Size int
	// Record is a *pb.LinkEvent, *pb.ControlEvent, *pb.FeedTally, *pb.Conversion or *pb.Spike.
	Record proto.Message

	// owners may see it. The first is the link's owner at the time.
	owners []string
	log    logID
	place  eventlog.Place
	// part counts a batch's items from 1. It is zero for an event that is a whole message.
	part uint32
	// tally names a tally: the boot and counter of its batch or its span of past visits, and its number there.
	tally [3]uint64
	// copyOf is the sequence of the batch that its own replaces.
	copyOf uint64
}

// typesIn lists the types of event that come from a log.
func typesIn(log eventlog.Log) []string {
	switch log {
	case eventlog.Clicks:
		return clickTypes
	case eventlog.Control:
		return controlTypes
	}
	return linkTypes
}

var (
	clickTypes   = []string{api.ClicksCounted, api.ConversionCreated, api.LinkSpiked}
	controlTypes = []string{api.LinkBlocked, api.LinkUnblocked}
	linkTypes    = slices.DeleteFunc(slices.Clone(api.FeedTypes), func(name string) bool {
		return slices.Contains(clickTypes, name) || slices.Contains(controlTypes, name)
	})
)

// eventsOf gives a message's events that a wanted owner may see.
func (r *Reader) eventsOf(ctx context.Context, source source, message eventlog.Message, wanted func(owner string) bool) ([]*Event, error) {
	if source.log == eventlog.Clicks {
		batch, err := decodeBatch(message.Data)
		return itemsOf(source, message, batch, wanted), err
	}
	var event *Event
	var err error
	if source.log == eventlog.Links {
		event, err = linkEventOf(message.Data)
	} else {
		event, err = r.controlEventOf(ctx, message.Data)
	}
	if err != nil {
		return nil, fmt.Errorf("message %d of %s's log %s: %w", message.Sequence, source.origin.Name, source.log, err)
	}
	if event == nil || !slices.ContainsFunc(event.owners, wanted) {
		return nil, nil
	}
	event.log, event.place, event.Size = source.id(), message.Place(), len(message.Data)
	return []*Event{event}, nil
}

func checkReader(minReader uint32) error {
	if err := link.CheckReader(minReader); err != nil {
		return problem.Unavailable("an event %v", err)
	}
	return nil
}

func linkEventOf(data []byte) (*Event, error) {
	record, err := link.Decode(data)
	if err != nil {
		return nil, err
	}
	event := &Event{
		Type: api.LinkEventTypes[record.GetChange()], At: record.GetAt().AsTime(), Link: link.KeyOf(record.GetKey()),
		Record: record, owners: []string{record.GetOwner()},
	}
	switch {
	case link.Erased(record):
		event.Type = api.LinkErased
		event.owners = append(event.owners, record.GetFormerOwners()...) // They have copies to erase too.
	case record.GetSameAs() != nil:
		event.Type = extraCodeType(record)
		event.Link = link.KeyOf(record.GetSameAs())
	case link.Giver(record) != "":
		event.owners = append(event.owners, link.Giver(record))
	}
	if event.Type == "" {
		event = nil
	}
	return event, checkReader(record.GetMinReader())
}

func extraCodeType(record *pb.LinkEvent) string {
	switch {
	case record.GetChange() == pb.Change_CHANGE_HANDED_OVER:
		return "" // Its link has an event for that.
	case record.GetDeleted():
		return api.CodeRemoved
	}
	return api.CodeAdded
}

func (r *Reader) controlEventOf(ctx context.Context, data []byte) (*Event, error) {
	record := new(pb.ControlEvent)
	if err := proto.Unmarshal(data, record); err != nil {
		return nil, err
	}
	event := &Event{At: record.GetAt().AsTime(), Record: record, owners: []string{record.GetLinkOwner()}}
	switch {
	case record.GetLinkBlocked().GetKey() != nil:
		event.Type, event.Link = api.LinkBlocked, link.KeyOf(record.GetLinkBlocked().GetKey())
	case record.GetLinkUnblocked().GetKey() != nil:
		event.Type, event.Link = api.LinkUnblocked, link.KeyOf(record.GetLinkUnblocked().GetKey())
	default:
		return nil, checkReader(record.GetMinReader())
	}
	if record.GetLinkOwner() == "" { // It is from an earlier release.
		current, err := r.View.Get(ctx, event.Link)
		if err != nil {
			return nil, err
		}
		event.owners[0] = current.GetOwner()
	}
	return event, checkReader(record.GetMinReader())
}

// decodeBatch gives an empty batch for a damaged one, which the stats leave out too.
func decodeBatch(data []byte) (*pb.FeedBatch, error) {
	batch := new(pb.FeedBatch)
	if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, batch) != nil {
		batch.Reset()
	}
	for _, span := range batch.GetPast() {
		for _, tally := range span.GetTallies() {
			tally.Key = span.GetKey()
			tally.Owner = span.GetOwner()
		}
	}
	return batch, checkReader(batch.GetMinReader())
}

// item is a part of a batch that becomes an event.
type item interface {
	proto.Message
	GetKey() *pb.LinkKey
	GetOwner() string
}

// itemsOf numbers the tallies first. A clean copy keeps them all, so their numbers, and with them their ids, never change.
func itemsOf(source source, message eventlog.Message, batch *pb.FeedBatch, wanted func(owner string) bool) (events []*Event) {
	shared := Event{
		At: batch.GetFlushedAt().AsTime(), Size: itemSize, log: source.id(), place: message.Place(),
		copyOf: batch.GetCopyOf(),
	}
	add := func(eventType string, record item, counts bool) {
		shared.part++
		if counts && wanted(record.GetOwner()) {
			event := shared
			event.Type, event.Link, event.Record, event.owners = eventType, link.KeyOf(record.GetKey()), record, []string{record.GetOwner()}
			events = append(events, &event)
		}
	}
	addTallies := func(bootID, counter uint64, tallies []*pb.FeedTally) {
		for i, tally := range tallies {
			shared.tally = [3]uint64{bootID, counter, uint64(i + 1)}
			add(api.ClicksCounted, tally, tally.GetClicks()+tally.GetBotClicks() > 0) // Without any, it only carries variants.
		}
	}
	addTallies(batch.GetBootId(), batch.GetCounter(), batch.GetTallies())
	for _, span := range batch.GetPast() {
		addTallies(span.GetName().GetBootId(), span.GetName().GetCounter(), span.GetTallies())
	}
	for _, conversion := range batch.GetConversions() {
		add(api.ConversionCreated, conversion, true)
	}
	for _, spike := range batch.GetSpikes() {
		add(api.LinkSpiked, spike, true)
	}
	return events
}

// timeOf is a message's own time, or 1970 if it cannot be read.
func timeOf(log eventlog.Log, message eventlog.Message) time.Time {
	switch log {
	case eventlog.Clicks:
		batch, _ := decodeBatch(message.Data)
		return batch.GetFlushedAt().AsTime()
	case eventlog.Control:
		var event pb.ControlEvent
		_ = proto.Unmarshal(message.Data, &event)
		return event.GetAt().AsTime()
	}
	event, _ := link.Decode(message.Data)
	return event.GetAt().AsTime()
}
