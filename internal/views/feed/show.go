package feed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// ID is the same in every region, and for every repeat of the event in the logs.
func (e *Event) ID() string {
	var name string
	switch record := e.Record.(type) {
	case *pb.LinkEvent:
		name = record.GetId()
	case *pb.ControlEvent:
		name = record.GetId()
	case *pb.Spike:
		name = record.GetId()
	case *pb.Conversion: // Reports that share these count once.
		name = strings.Join([]string{record.GetOwner(), record.GetEvent(), record.GetId()}, "\n")
	case *pb.FeedTally:
		name = fmt.Sprintf("%x-%d-%d", e.tally[0], e.tally[1], e.tally[2])
	}
	// A hash, since a batch's numbers would tell how busy other owners are.
	hash := sha256.Sum256([]byte(e.Type + "\n" + name))
	return fmt.Sprintf("evt_%x", hash[:16])
}

// Show gives an event as it leaves the system, or nil if it has been erased. An erasure counts from the
// moment that it is asked for, so call Show just before the event leaves.
func (r *Reader) Show(ctx context.Context, event *Event) (*api.FeedEvent, error) {
	erased, err := r.isErased(ctx, event)
	if erased || err != nil {
		return nil, err
	}
	return &api.FeedEvent{ID: event.ID(), Type: event.Type, Timestamp: event.At, Data: r.dataOf(event)}, nil
}

func (r *Reader) isErased(ctx context.Context, event *Event) (bool, error) {
	// An erasure leaves a link's code and its counts.
	if event.Type == api.LinkErased || event.Type == api.ClicksCounted {
		return false, nil
	}
	owner := event.owners[0]
	if r.Control.HasErasedOwners() { // Such an erasure covers the links that the owner has now, with all their past.
		current, err := r.View.Get(ctx, event.Link)
		if err != nil {
			return false, err
		}
		if current != nil {
			owner = current.GetOwner()
		}
	}
	return r.Control.Erased(event.Link, owner), nil
}

func (r *Reader) dataOf(event *Event) any {
	about := api.OwnedCode{Code: r.Presenter.CodeOf(event.Link), Owner: event.owners[0]}
	switch record := event.Record.(type) {
	case *pb.LinkEvent:
		switch event.Type {
		case api.LinkErased:
			return about
		case api.CodeAdded, api.CodeRemoved:
			extra := api.OwnedCode{Code: r.Presenter.CodeOf(link.KeyOf(record.GetKey())), Owner: about.Owner}
			return api.ExtraCode{OwnedCode: extra, Link: about.Code}
		}
		return r.Presenter.LinkAt(record, event.At)
	case *pb.ControlEvent:
		if event.Type == api.LinkBlocked {
			return api.BlockedLink{OwnedCode: about, Reason: record.GetLinkBlocked().GetReason()}
		}
	case *pb.FeedTally:
		return api.CountedClicks{OwnedCode: about, Minute: minuteOf(record.GetMinute()), Clicks: record.GetClicks(), BotClicks: record.GetBotClicks()}
	case *pb.Spike:
		return api.Spike{OwnedCode: about, Rate: record.GetRate(), UsualRate: record.GetUsualRate()}
	case *pb.Conversion:
		return conversionOf(about, record)
	}
	return about
}

func conversionOf(about api.OwnedCode, record *pb.Conversion) api.CreatedConversion {
	shown := api.CreatedConversion{
		OwnedCode: about, Event: record.GetEvent(), ID: record.GetId(), Currency: record.GetCurrency(),
		ClickedAt: minuteOf(record.GetMinute()), Variant: record.GetVariant(), Country: record.GetCountry(), Device: record.GetDevice(),
	}
	if shown.Currency != "" {
		shown.Amount = new(record.GetAmount())
	}
	return shown
}

func minuteOf(minutes int64) time.Time { return time.Unix(60*minutes, 0).UTC() }
