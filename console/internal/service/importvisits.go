package service

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"waypost/console/internal/pastvisits"
	"waypost/internal/base/retry"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// A span of past visits is first recorded in its link's event, together with a name, and then appended to the click
// log under that name. The link's log refuses a span that overlaps another, and the stats count a name once. So after
// a crash between the two steps, the same span can be sent again from anywhere.

const (
	concurrentSpans = 32
	// A visit that takes more than usualVisitBytes in the click log costs more.
	usualVisitBytes = 100
	// visitPatience bounds each of a call's waits: for its turn, for its budget and for analytics.
	visitPatience = 5 * time.Second
	countedEvery  = 50 * time.Millisecond
)

// visitImports is what the service needs to accept past visits.
type visitImports struct {
	turns   *budget.Queue
	rate    *budget.Rate
	senders pastvisits.Senders
}

func newVisitImports(budgets *budget.Budgets) *visitImports {
	return &visitImports{
		turns: budgets.Queue(budget.Imports, readingOwners, budget.WaitingReads),
		rate:  budgets.Rate(budget.VisitImportRate, time.Second),
	}
}

// VisitItem is one link's part of an import of visits.
type VisitItem struct {
	Link api.LinkParams
	Span pastvisits.Span
	// Err is the item's failure, and Result is set otherwise. An item that comes with an error is passed over.
	Err    error
	Result api.LinkVisits

	// These come from the link's event.
	pulled *pb.PulledVisits
	key    link.Key
	owner  string
	origin uint32
}

// ImportVisits counts the items' spans once, and fills in their results. Visits before detailFrom keep only their time.
func (s *Service) ImportVisits(ctx context.Context, who access.Principal, items []*VisitItem) (detailFrom time.Time, err error) {
	leave, err := s.admitVisits(ctx, who, items)
	if err != nil {
		return time.Time{}, err
	}
	defer leave()
	eachItem(items, func(item *VisitItem) error { return s.findPulled(ctx, who, item) })
	if err := refuseRepeatedLink(items); err != nil {
		return time.Time{}, err
	}
	sender := s.visitImports.senders.Of(who.Owner)
	counted, err := s.markUncounted(ctx, who, sender, items)
	if err != nil {
		return time.Time{}, err
	}
	eachItem(items, func(item *VisitItem) error { return s.claimSpan(ctx, who, sender, item) })
	// Spans that are recorded go out even if the caller has left.
	if err := s.appendSpans(context.WithoutCancel(ctx), sender, items, counted.GetDetailFromMinute()); err != nil {
		return time.Time{}, problem.Unavailable("the visits could not be stored (%v): send them again, since they count once", err)
	}
	for _, item := range items {
		if item.Err == nil && item.pulled != nil {
			item.Result.Count = item.pulled.GetCount()
			item.Result.From = timeOrZero(item.pulled.GetFrom())
			item.Result.Until = timeOrZero(item.pulled.GetUntil())
		}
	}
	return timeOrZero(60 * counted.GetDetailFromMinute()), nil
}

// refuseRepeatedLink keeps a call from recording two spans of a link, since only the last could be sent again.
func refuseRepeatedLink(items []*VisitItem) error {
	seen := map[link.Key]bool{}
	for _, item := range items {
		if item.Err != nil {
			continue
		}
		if seen[item.key] {
			return problem.Invalid("links", "the link %.128q is in the call twice", item.key.Code)
		}
		seen[item.key] = true
	}
	return nil
}

func timeOrZero(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// admitVisits waits for the owner's turn and budget.
func (s *Service) admitVisits(ctx context.Context, who access.Principal, items []*VisitItem) (leave func(), err error) {
	waiting, cancel := context.WithTimeout(ctx, visitPatience)
	defer cancel()
	leave, err = s.visitImports.turns.Enter(waiting, who.Owner, 1)
	if err != nil {
		return nil, err
	}
	cost := len(items)
	for _, item := range items {
		cost += max(int(item.Span.Claim.GetCount()), proto.Size(item.Span.Rows)/usualVisitBytes)
	}
	if err := s.visitImports.rate.Spend(ctx, who.Owner, cost, visitPatience); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

// eachItem does a step for the items that have not failed.
func eachItem(items []*VisitItem, step func(*VisitItem) error) {
	var group errgroup.Group
	group.SetLimit(concurrentSpans)
	for _, item := range items {
		if item.Err == nil {
			group.Go(func() error {
				item.Err = step(item)
				return nil
			})
		}
	}
	_ = group.Wait() // Each item keeps its own error.
}

func (s *Service) findPulled(ctx context.Context, who access.Principal, item *VisitItem) error {
	domain, err := s.Domain(ctx, item.Link.Domain)
	if err != nil {
		return err
	}
	item.key = link.NewKey(domain, item.Link.Code)
	found, err := s.findKey(ctx, who, item.key)
	if err != nil {
		return err
	}
	item.pulled = found.GetPulled()
	item.owner = found.GetOwner()
	item.origin = found.GetOrigin()
	item.Result.CreatedAt = found.GetCreatedAt().AsTime()
	switch {
	case link.KeyOf(found.GetKey()) != item.key:
		return noSuchLink(item.key)
	case s.isErased(found):
		return problem.New(http.StatusGone, "", "this link was erased")
	case item.pulled != nil && item.pulled.GetSource() != item.Span.Claim.GetSource():
		return problem.Conflict("source", "this link has the visits of %s already, and takes those of one source only", item.pulled.GetSource())
	}
	return access.Check(who, access.ChangeLink, access.Resource{Owner: item.owner})
}

// markUncounted sets SendAgain on the items whose last span the stats lack. It first waits until they have the
// owner's previous batch, so that an import never runs ahead of analytics and delays other owners' clicks.
func (s *Service) markUncounted(ctx context.Context, who access.Principal, sender *pastvisits.Sender, items []*VisitItem) (*pb.Counted, error) {
	if err := s.awaitCounted(ctx, who, sender.Last.Load()); err != nil {
		return nil, err
	}
	var asked []*VisitItem
	var names []*pb.BatchName
	for _, item := range items {
		if item.Err == nil && item.pulled != nil && item.Span.Rows == nil {
			asked = append(asked, item)
			names = append(names, item.pulled.GetSpan())
		}
	}
	counted, err := s.askCounted(ctx, who, names...)
	for i, settled := range counted.GetSettled() {
		asked[i].Result.SendAgain = !settled
	}
	return counted, err
}

// awaitCounted gives up on a batch that is a minute old, since a restore can have lost it.
func (s *Service) awaitCounted(ctx context.Context, who access.Principal, batch *pb.BatchName) error {
	giveUpAt := time.Now().Add(visitPatience)
	for batch != nil && time.Since(batch.GetAt().AsTime()) < time.Minute {
		counted, err := s.askCounted(ctx, who, batch)
		if err != nil || counted.GetSettled()[0] {
			return err
		}
		if time.Now().After(giveUpAt) || !retry.Pause(ctx, countedEvery) {
			return problem.Unavailable("analytics has yet to count the visits that came before these; try again")
		}
	}
	return nil
}

func (s *Service) askCounted(ctx context.Context, who access.Principal, names ...*pb.BatchName) (*pb.Counted, error) {
	var answer pb.Stats
	if err := s.ask(ctx, who, rpc.Stats, &pb.StatsQuery{Counted: &pb.CountedQuery{Names: names}}, &answer); err != nil {
		return nil, err
	}
	if answer.GetCounted() == nil {
		return nil, problem.Unavailable("past visits can be imported once this region's analytics has been upgraded")
	}
	return answer.GetCounted(), nil
}

// claimSpan records a span in its link's event, unless it is the one that was recorded last.
func (s *Service) claimSpan(ctx context.Context, who access.Principal, sender *pastvisits.Sender, item *VisitItem) error {
	claim := item.Span.Claim
	isRepeat := claim.GetFrom() == item.pulled.GetFrom() && claim.GetUntil() == item.pulled.GetUntil()
	if item.Span.Rows == nil || isRepeat {
		return nil
	}
	claim.Span = sender.NewName(s.mesh.Local)
	edit := &pb.EditLink{Key: item.key.Proto(), Imported: &pb.Imported{Visits: claim}}
	result, err := s.send(ctx, s.mesh.Origin(item.origin), who, &pb.Command{Bulk: true, Action: &pb.Command_EditLink{EditLink: edit}})
	item.pulled = result.GetLink().GetPulled()
	return err
}

func (s *Service) appendSpans(ctx context.Context, sender *pastvisits.Sender, items []*VisitItem, detailFromMinute int64) error {
	var spans []*pb.PastVisits
	for _, item := range items {
		span := item.Span.Rows
		if item.Err != nil || span == nil {
			continue
		}
		span.Name = item.pulled.GetSpan()
		span.Key = item.key.Proto()
		span.Owner = item.owner
		erased := s.control.Erased(item.key, item.owner)
		span.Details = slices.DeleteFunc(span.Details, func(row *pb.Detail) bool { return erased || row.GetMinute() < detailFromMinute })
		spans = append(spans, span)
	}
	// In the order of their names, so that the ledger meets no gaps that it would have to give up on.
	slices.SortFunc(spans, func(a, b *pb.PastVisits) int { return cmp.Compare(a.GetName().GetCounter(), b.GetName().GetCounter()) })
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	for _, origin := range s.mesh.Origins {
		if err := sender.Append(ctx, origin, spans); err != nil {
			return err
		}
	}
	return nil
}
