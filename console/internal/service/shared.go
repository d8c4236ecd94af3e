package service

import (
	"context"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// allRegions is the only key of a share's as_of.
const allRegions = "all"

// A share shows only the dimensions that are named here, so a new one stays private until it is added.
var (
	visitorDimensions = []dimension.ID{dimension.Country, dimension.Referrer, dimension.Device, dimension.Browser, dimension.OS, dimension.Trigger}
	// These can come from a destination's query.
	campaignDimensions = []dimension.ID{dimension.UTMSource, dimension.UTMMedium, dimension.UTMCampaign, dimension.UTMTerm, dimension.UTMContent}
)

// sharedView is what a share's reader may be shown now.
type sharedView struct {
	share      control.Share
	query      *pb.StatsQuery
	dimensions []dimension.ID
	imported   uint64
}

// Shared describes the calling share to its reader.
func (s *Service) Shared(ctx context.Context, who access.Principal) (api.Shared, error) {
	view, err := s.openShare(ctx, who)
	return s.sharedBy(view.share), err
}

func (s *Service) sharedBy(share control.Share) api.Shared {
	shown := api.Shared{Tag: share.Tag, Conversions: share.Conversions, ExpiresAt: unlessZero(share.ExpiresAt)}
	if share.Tag == "" {
		shown.Link = new(s.CodeOf(share.Link))
	}
	return shown
}

// SharedStats reads the clicks that the calling share shows.
func (s *Service) SharedStats(ctx context.Context, who access.Principal, in api.StatsParams) (api.Stats, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	view, err := s.openShare(ctx, who)
	if err != nil {
		return api.Stats{}, err
	}
	for name := range in.Filters() {
		if !view.shows(name) {
			return api.Stats{}, problem.Invalid(name, "these stats cannot be filtered by %s", name)
		}
	}
	stats, _, err := s.figures(ctx, who, view.query, &in)
	if err != nil {
		return api.Stats{}, err
	}
	shown := view.narrow(stats)
	shown.AsOf = s.furthestBehind(stats.AsOf)
	return shown, nil
}

func (s *Service) openShare(ctx context.Context, who access.Principal) (sharedView, error) {
	if err := access.Check(who, access.ReadShared, access.Resource{}); err != nil {
		return sharedView{}, err
	}
	share, found := s.control.Share(who.Share.ID)
	if !found {
		return sharedView{}, control.ErrNoShare
	}
	view := sharedView{share: share, dimensions: visitorDimensions}
	if share.Tag != "" {
		// The window "all" begins with a whole year, which keeps the owner's own date private.
		since := time.Date(s.control.OwnerSince(share.Owner).Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
		view.query = &pb.StatsQuery{Among: &pb.LinkSelection{Owner: share.Owner, Tag: share.Tag}, LinkCreatedAt: timestamppb.New(since)}
		return view, nil
	}
	err := s.reads.turns.Do(ctx, who.Account(), func() error {
		event, err := s.findKey(ctx, who, share.Link)
		if err != nil {
			return err
		}
		view.query = &pb.StatsQuery{Key: event.GetKey(), LinkCreatedAt: link.Beginning(event)}
		view.imported = event.GetImportedClicks()
		if !hidesDestination(event.GetSettings()) {
			view.dimensions = slices.Concat(visitorDimensions, campaignDimensions)
		}
		return nil
	})
	if problem.Status(err) == http.StatusNotFound {
		return sharedView{}, control.ErrNoShare // The link has moved to another owner.
	}
	return view, err
}

// hidesDestination reports whether a link keeps its destination from someone who merely has its address.
func hidesDestination(settings *pb.LinkSettings) bool {
	return settings.GetPasswordHash() != "" || settings.GetMaxClicks() > 0 || settings.GetStartsAt().AsTime().After(time.Now())
}

func (v sharedView) shows(name string) bool {
	id, known := dimension.Named(name)
	return known && slices.Contains(v.dimensions, id)
}

// narrow copies what the share shows, so that a new field of Stats stays private until it is added here.
func (v sharedView) narrow(stats api.Stats) api.Stats {
	shown := api.Stats{
		From: stats.From, To: stats.To, TZ: stats.TZ, Interval: stats.Interval, Sampled: stats.Sampled,
		Clicks: stats.Clicks, BotClicks: stats.BotClicks, UniqueVisitors: stats.UniqueVisitors, ImportedClicks: v.imported,
		Series: stats.Series, Breakdowns: map[string][]api.BreakdownRow{},
	}
	if v.share.Tag != "" {
		shown.ImportedClicks, shown.TopLinks = stats.ImportedClicks, stats.TopLinks
	}
	if v.share.Conversions {
		shown.Conversions = stats.Conversions
	}
	for name, rows := range stats.Breakdowns {
		if !v.shows(name) {
			continue
		}
		shown.Breakdowns[name] = make([]api.BreakdownRow, len(rows))
		for i, row := range rows {
			shown.Breakdowns[name][i] = api.BreakdownRow{Value: row.Value, Clicks: row.Clicks, Low: row.Low, High: row.High}
			if v.share.Conversions {
				shown.Breakdowns[name][i].Conversions = row.Conversions
			}
		}
	}
	return shown
}

// furthestBehind says how far all clicks reach without naming a region. It is empty until each was reached.
func (s *Service) furthestBehind(asOf map[string]time.Time) map[string]time.Time {
	var times []time.Time
	for _, region := range s.mesh.Origins {
		if !region.Retired() {
			times = append(times, asOf[region.Name])
		}
	}
	if len(times) == 0 || slices.ContainsFunc(times, time.Time.IsZero) {
		return map[string]time.Time{}
	}
	return map[string]time.Time{allRegions: slices.MinFunc(times, time.Time.Compare)}
}
