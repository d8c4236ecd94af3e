package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/logs/status"
)

// Status says how every process in every region is.
func (s *Service) Status(ctx context.Context, who access.Principal) (api.Status, error) {
	if err := access.Check(who, access.Oversee, access.Resource{}); err != nil {
		return api.Status{}, err
	}
	shown := api.Status{Processes: []api.Process{}, HotLinks: []api.HotLink{}, Slowed: []api.Slowed{}}
	hot := map[link.Key]float64{}
	processes := s.board.Look(ctx)
	shown.Logs = s.logsOf(processes)
	for _, p := range processes {
		name := p.Now.GetHost() + "/" + p.Now.GetId()
		shown.Processes = append(shown.Processes, api.Process{
			Name: name, Region: s.mesh.RegionName(p.Now.GetRegion()), Roles: p.Now.GetRoles(),
			Silent: p.Silent, Unready: p.Now.GetUnready(), BehindSeconds: p.Now.GetBehindSeconds(),
			ProjectorLagEvents: p.Now.ProjectorLagEvents, AnalyticsLagBatches: p.Now.AnalyticsLagBatches, Edge: edgeOf(p),
		})
		for _, slowed := range p.Now.GetSlowed() {
			shown.Slowed = append(shown.Slowed, api.Slowed{
				Owner: slowed.GetOwner(), Limit: slowed.GetLimit(), Reason: slowed.GetReason(), Process: name,
				Delayed: slowed.GetDelayed(), Refused: slowed.GetRefused(), LastAt: time.UnixMilli(slowed.GetLastUnixMs()).UTC(),
			})
		}
		shown.Scanners = append(shown.Scanners, s.scannersOf(p, name)...)
		for _, l := range p.Now.GetEdge().GetHot() {
			if key := link.KeyOf(l.GetKey()); !p.Silent {
				hot[key] = max(hot[key], l.GetClicksPerSecond())
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(hot), func(a, b link.Key) int { return cmp.Compare(hot[b], hot[a]) }) {
		shown.HotLinks = append(shown.HotLinks, api.HotLink{Code: s.CodeOf(key), ClicksPerSecond: hot[key]})
	}
	slices.SortStableFunc(shown.Slowed, func(a, b api.Slowed) int { return b.LastAt.Compare(a.LastAt) })
	return shown, nil
}

// StatusHistory says how each region has been lately.
func (s *Service) StatusHistory(ctx context.Context, who access.Principal) (api.StatusHistory, error) {
	if err := access.Check(who, access.Oversee, access.Resource{}); err != nil {
		return api.StatusHistory{}, err
	}
	return s.board.History(ctx), nil
}

// logsOf takes each region's logs from one of its processes. The processes are sorted by region.
func (s *Service) logsOf(processes []status.Process) []api.LogStatus {
	logs := []api.LogStatus{}
	shown := map[uint32]bool{}
	for _, p := range processes {
		region := p.Now.GetRegion()
		if p.Silent || shown[region] || len(p.Now.GetLogs()) == 0 {
			continue
		}
		shown[region] = true
		logs = append(logs, status.ShowLogs(s.mesh.RegionName(region), p.Now.GetLogs())...)
	}
	return logs
}

// scannersOf gives none for a silent process, since another takes its job over.
func (s *Service) scannersOf(p status.Process, name string) (shown []api.Scanner) {
	if p.Silent {
		return nil
	}
	for _, scanner := range p.Now.GetScanners() {
		shown = append(shown, api.Scanner{
			Region: s.mesh.RegionName(p.Now.GetRegion()), Service: scanner.GetService(), Process: name, Down: scanner.GetDown(),
			BacklogSeconds: scanner.GetBacklogSeconds(), Retrying: int(scanner.GetRetrying()), ClickedWaiting: int(scanner.GetClickedWaiting()),
			EarlierLinksAt: api.TimeOf(scanner.GetEarlierLinksAt()), LastError: scanner.GetLastError(), LastErrorAt: api.TimeOf(scanner.GetLastErrorAt()),
		})
	}
	return shown
}

func edgeOf(p status.Process) *api.EdgeStatus {
	now, before := p.Now.GetEdge(), p.Before.GetEdge()
	if now == nil {
		return nil
	}
	shown := &api.EdgeStatus{Mode: now.GetMode(), Reason: now.GetReason()}
	if millis := p.Now.GetAtUnixMs() - p.Before.GetAtUnixMs(); before != nil && millis > 0 {
		shown.RequestsPerSecond = new(1000 * (now.GetResponses() - before.GetResponses()) / float64(millis))
	}
	hits, misses := now.GetCacheHits()-before.GetCacheHits(), now.GetCacheMisses()-before.GetCacheMisses()
	if hits+misses == 0 {
		hits, misses = now.GetCacheHits(), now.GetCacheMisses()
	}
	if hits+misses > 0 {
		shown.CacheHitShare = new(hits / (hits + misses))
	}
	return shown
}
