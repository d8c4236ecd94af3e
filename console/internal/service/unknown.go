package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/unknowncodes"
)

const (
	maxUnknownCodes = 100
	// maxUnknownLookups bounds the codes that one list checks for having been claimed.
	maxUnknownLookups = 1000
)

// UnknownCodes lists the codes without a link that people ask for most, where the principal may claim them.
func (s *Service) UnknownCodes(ctx context.Context, who access.Principal, in api.UnknownCodeParams) (api.UnknownCodeList, error) {
	if err := access.Check(who, access.CreateLink, access.Resource{}); err != nil {
		return api.UnknownCodeList{}, err
	}
	days, err := daysOf(cmp.Or(in.Window, "7d"))
	if err != nil {
		return api.UnknownCodeList{}, err
	}
	domains, err := s.claimableDomains(ctx, who, in.Domain)
	if err != nil {
		return api.UnknownCodeList{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var list api.UnknownCodeList
	err = s.reads.turns.Do(ctx, who.Owner, func() error {
		counts, missing, err := s.unknownCounts(ctx, days, domains)
		if err != nil {
			return err
		}
		list.MissingRegions = missing
		list.Codes, err = s.unclaimed(ctx, who, counts)
		return err
	})
	return list, err
}

func daysOf(window string) (int, error) {
	number, inDays := strings.CutSuffix(window, "d")
	days, err := strconv.Atoi(number)
	if !inDays || err != nil || days < 1 || days > unknowncodes.MaxDays {
		return 0, problem.Invalid("window", "window must be a number of days from 1d to %dd, such as 7d", unknowncodes.MaxDays)
	}
	return days, nil
}

// claimableDomains is the set of served domains on which the principal may claim a code. A host narrows it to one.
func (s *Service) claimableDomains(ctx context.Context, who access.Principal, host string) (map[string]bool, error) {
	if host != "" && host != everyDomain {
		identity, err := s.Domain(ctx, host)
		if err != nil {
			return nil, err
		}
		domains := s.control.Domains()
		if err := access.Check(who, access.CreateLink, access.Resource{Domain: domains[identity]}); err != nil {
			return nil, err
		}
		return map[string]bool{identity: domains.Serves(identity)}, nil
	}
	claimable := map[string]bool{}
	domains := s.control.Domains()
	for _, identity := range domains.Identities() {
		claimable[identity] = domains.Serves(identity) && access.May(who, access.CreateLink, access.Resource{Domain: domains[identity]})
	}
	return claimable, nil
}

// unknownCounts sums today and the days before it over all regions, and names those that it had to leave out.
func (s *Service) unknownCounts(ctx context.Context, days int, domains map[string]bool) (_ unknowncodes.Counts, missing []string, _ error) {
	reachable, missing := s.reachableRegions()
	today := unknowncodes.DayOf(time.Now())
	counts, silent := unknowncodes.Read(ctx, reachable, today-unknowncodes.Day(days), today, func(domain string) bool { return domains[domain] })
	if slices.Contains(silent, s.mesh.Local) {
		return nil, nil, problem.Unavailable("NATS did not answer in region %s; try again", s.mesh.Local.Name)
	}
	for _, origin := range silent {
		missing = append(missing, origin.Name)
	}
	return counts, missing, nil
}

// unclaimed lists the best codes that the principal may see and that are still free. A deleted or erased link keeps its code.
func (s *Service) unclaimed(ctx context.Context, who access.Principal, counts unknowncodes.Counts) ([]api.UnknownCode, error) {
	domains := s.control.Domains()
	// What few people ask for is likely a slip in typing someone's link, and would give that link away.
	maps.DeleteFunc(counts, func(key link.Key, count unknowncodes.Count) bool {
		return !count.Crowded() && !access.MaySeeAllOn(who, domains[key.Domain])
	})
	ranked := counts.Ranked()
	codes := []api.UnknownCode{}
	for _, key := range ranked[:min(len(ranked), maxUnknownLookups)] {
		taken, err := s.view.Taken(ctx, key)
		if err != nil {
			return nil, err
		}
		if !taken {
			codes = append(codes, api.UnknownCode{Domain: s.HostOf(key.Domain), Code: key.Code, Visits: counts[key].Visits})
		}
		if len(codes) == maxUnknownCodes {
			break
		}
	}
	return codes, nil
}
