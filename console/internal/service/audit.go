package service

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"waypost/console/internal/trail"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

const (
	// searchTime is how long a search of the logs holds the owner's turn.
	searchTime = time.Second
	// catchUpTime is a little more than it takes to find that a region is out of reach.
	catchUpTime = 2 * time.Second
	// eventsPerTurn bounds what an export or an undo holds in memory, as pageBytes does.
	eventsPerTurn = 1000
)

// Trail is the events that a principal has asked for, the latest first.
type Trail struct {
	service *Service
	who     access.Principal
	filter  trail.Filter
	search  *trail.Search
	// MissingRegions were out of reach when the search began.
	MissingRegions []string
}

// Audit gives a page of the audit trail.
func (s *Service) Audit(ctx context.Context, who access.Principal, in api.AuditParams) (api.AuditPage, error) {
	t, err := s.NewTrail(ctx, who, in.AuditFilter, in.Cursor)
	if err != nil {
		return api.AuditPage{}, err
	}
	events, err := t.next(ctx, in.Limit)
	if err != nil {
		return api.AuditPage{}, err
	}
	page := api.AuditPage{Events: events, MissingRegions: t.MissingRegions}
	if !t.search.Done() {
		page.NextCursor = new(t.search.Cursor())
		page.SearchedTo = new(t.search.Reached())
	}
	return page, nil
}

// NewTrail checks a request, so that a caller can refuse before it begins to answer. cursor can be empty.
func (s *Service) NewTrail(ctx context.Context, who access.Principal, in api.AuditFilter, cursor string) (*Trail, error) {
	if err := access.Check(who, access.Audit, access.Resource{}); err != nil {
		return nil, err
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return nil, err
	}
	defer cancel()
	filter, err := s.trailFilter(ctx, who, in)
	if err != nil {
		return nil, err
	}
	t := &Trail{service: s, who: who, filter: filter, MissingRegions: s.catchUp(ctx)}
	t.search = trail.NewSearch(slices.Concat(s.linkLogs(), s.controlLogs()), filter, s.logger)
	if cursor != "" {
		return t, t.search.Resume(cursor)
	}
	return t, s.reads.turns.Do(ctx, who.Owner, func() error { return t.search.Seek(ctx) })
}

func (s *Service) linkLogs() []trail.Log { return trail.LogsOf(eventlog.Links, s.view.Cursors) }

func (s *Service) controlLogs() []trail.Log { return trail.LogsOf(eventlog.Control, s.control.Cursors) }

func (s *Service) trailFilter(ctx context.Context, who access.Principal, in api.AuditFilter) (trail.Filter, error) {
	owner, err := s.ownerFilter(who, in.Owner)
	filter := trail.Filter{Actor: s.actorNamed(in.Actor), Since: in.Since, Until: in.Until, Owner: owner}
	switch {
	case err != nil:
		return filter, err
	case strings.HasPrefix(in.Actor, "wp_"):
		return filter, problem.Invalid("actor", "actor must be a key's id, as the list of keys gives it, and not the key itself")
	case !in.Until.IsZero() && !in.Until.After(in.Since):
		return filter, problem.Invalid("until", "until must be later than since")
	case in.Link == "" && in.Domain != "":
		return filter, problem.Invalid("domain", "domain says where link is, so it needs link")
	case in.Link == "":
		return filter, nil
	}
	event, err := s.find(ctx, who, api.LinkParams{Code: in.Link, Domain: in.Domain})
	if err != nil {
		return filter, err
	}
	filter.Link = link.KeyOf(event.GetKey())
	// Nothing is older than the link. The margin is for a block from a region whose clock is behind.
	if earliest := event.GetClaimedAt().AsTime().Add(-time.Minute); earliest.After(filter.Since) {
		filter.Since = earliest
	}
	return filter, nil
}

// actorNamed takes a membership's id for its person's, since that is the id in the list of members.
func (s *Service) actorNamed(id string) string {
	member, _ := s.control.Member(id)
	ended, _ := s.control.EndedMember(id)
	return cmp.Or(member.PersonID, ended.PersonID, id)
}

// catchUp waits briefly for every change that is acknowledged, and names the regions whose changes may be missing.
func (s *Service) catchUp(ctx context.Context) (missing []string) {
	return slices.Concat(s.view.Cursors, s.control.Cursors).SyncWithin(ctx, catchUpTime)
}

// searchInTurn runs a search for one turn of the owner's, who is charged for the time.
func (s *Service) searchInTurn(ctx context.Context, who access.Principal, search *trail.Search,
	visit func(context.Context, *trail.Entry) (more bool, err error),
) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return s.reads.turns.Do(ctx, who.Owner, func() error {
		return search.Run(ctx, searchTime, func(entry *trail.Entry) (bool, error) {
			if err := link.CheckReader(entry.Event().GetMinReader()); err != nil {
				return false, problem.Unavailable("an event %v", err)
			}
			return visit(ctx, entry)
		})
	})
}

// next gives the events that one turn finds, also if it then fails.
func (t *Trail) next(ctx context.Context, limit int) ([]api.AuditEvent, error) {
	events, size := []api.AuditEvent{}, 0
	err := t.service.searchInTurn(ctx, t.who, t.search, func(ctx context.Context, entry *trail.Entry) (bool, error) {
		event, err := t.show(ctx, entry)
		if event == nil {
			return true, err
		}
		encoded, err := json.Marshal(event)
		events = append(events, *event)
		size += len(encoded)
		return len(events) < limit && size < pageBytes, err
	})
	return events, err
}

// Each visits every event, a turn's at a time, which can be none. It slows down to the owner's budget.
func (t *Trail) Each(ctx context.Context, visit func([]api.AuditEvent) error) error {
	for !t.search.Done() {
		err := WaitOutLimits(ctx, longestLimitWait, func() error {
			events, searchErr := t.next(ctx, eventsPerTurn)
			if err := visit(events); err != nil {
				return err
			}
			return searchErr
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// show gives nil for an entry that is erased, or not among those asked for.
func (t *Trail) show(ctx context.Context, entry *trail.Entry) (shown *api.AuditEvent, err error) {
	if entry.Link != nil {
		shown, err = t.showLinkEvent(ctx, entry.Link)
	} else {
		shown, err = t.showControlEvent(ctx, entry.Control)
	}
	if shown == nil || err != nil {
		return nil, err
	}
	event := entry.Event()
	shown.ID = event.GetId()
	shown.At = event.GetAt().AsTime()
	shown.Region = t.service.mesh.RegionName(event.GetOrigin())
	shown.By = t.service.actorOf(event.GetActor())
	return shown, nil
}

func (t *Trail) showLinkEvent(ctx context.Context, event *pb.LinkEvent) (*api.AuditEvent, error) {
	s, key := t.service, link.KeyOf(event.GetKey())
	current, err := s.view.Get(ctx, key)
	if err != nil || s.isErased(cmp.Or(current, event)) {
		return nil, err
	}
	previous, err := s.view.Version(ctx, event, event.GetVersion()-1)
	if err != nil {
		return nil, err
	}
	shown := &api.AuditEvent{
		Type: api.LinkEventTypes[event.GetChange()], Owner: event.GetOwner(), Link: new(s.CodeOf(key)),
		Version: event.GetVersion(), Changes: api.Changes(previous, event),
	}
	if of := event.GetSameAs(); of != nil {
		shown.Details = map[string]string{"code_of": s.CodeOf(link.KeyOf(of)).ShortURL}
	}
	return shown, nil
}

// isErased takes a link's latest event. It holds from the request to erase on, while the logs still have the earlier ones.
func (s *Service) isErased(event *pb.LinkEvent) bool {
	return link.Erased(event) || s.control.Erased(link.KeyOf(event.GetKey()), event.GetOwner())
}

func (t *Trail) showControlEvent(ctx context.Context, event *pb.ControlEvent) (*api.AuditEvent, error) {
	s := t.service
	d, isShown := trail.Describe(event, s.control.State)
	key := link.KeyOf(d.Link)
	if !isShown || t.filter.Link.Code != "" && key != t.filter.Link {
		return nil, nil
	}
	shown := &api.AuditEvent{Type: d.Type, Owner: d.Owner, Details: d.Details}
	erased := s.control.Erased(key, d.Owner)
	if d.Link != nil {
		current, err := s.view.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		shown.Link = new(s.CodeOf(key))
		shown.Owner = cmp.Or(d.Owner, current.GetOwner())
		erased = erased || s.isErased(current)
	}
	if erased && !d.Erasure || t.filter.Owner != "" && shown.Owner != t.filter.Owner {
		return nil, nil
	}
	if domain, named := d.Details["host"]; named {
		shown.Details["host"] = s.HostOf(domain)
	}
	maps.DeleteFunc(shown.Details, func(_, value string) bool { return value == "" })
	return shown, nil
}
