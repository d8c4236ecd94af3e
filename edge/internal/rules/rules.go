// Package rules picks a visit's destination among a link's rules. They are prepared once for each
// version of a link, so that choosing allocates nothing.
package rules

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"waypost/edge/internal/forward"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Needs says which of a visit's facts some rule asks for, since each costs a lookup.
type Needs struct{ Country, Agent, Language, Visitor bool }

// Visit is what rules can ask about. What is not known is empty, and matches no condition.
type Visit struct {
	Country         [2]byte
	Device, OS      string
	Language, Query []byte
	At              time.Time
	// Visitor is the same for one person in every region.
	Visitor uint64
}

// Choice is a destination, and its name in the stats.
type Choice struct {
	Variant     string
	Destination forward.Destination
	weight      uint64
}

// InSplit reports whether a choice that Choose has made is a variant of a split.
func (c *Choice) InSplit() bool { return c.weight > 0 }

// Set is a link's rules.
type Set struct {
	Needs Needs
	rules []rule
	query queryConditions
}

type rule struct {
	name             string
	countries        [][2]byte
	devices, systems []string
	languages        []wantedLanguage
	query            []int // Numbers in the set's queryConditions.
	from, to         int64 // Unix milliseconds.
	schedule         *link.Schedule
	choices          []Choice
	totalWeight      uint64 // Zero unless the rule is a split.
	salt             uint64 // Makes the splits of different links and rules independent.
}

// New prepares rules that a writer has checked. destination prepares one of their URLs.
func New(key link.Key, given []*pb.Rule, destination func(string) forward.Destination) (s Set) {
	for _, g := range given {
		r := newRule(key, g, destination)
		for name, value := range g.GetQuery() {
			r.query = append(r.query, s.query.add(name, value))
		}
		s.rules = append(s.rules, r)
		s.Needs.Country = s.Needs.Country || len(r.countries) > 0
		s.Needs.Agent = s.Needs.Agent || len(r.devices) > 0 || len(r.systems) > 0
		s.Needs.Language = s.Needs.Language || len(r.languages) > 0
		s.Needs.Visitor = s.Needs.Visitor || r.totalWeight > 0
	}
	return s
}

func newRule(key link.Key, given *pb.Rule, destination func(string) forward.Destination) rule {
	r := rule{
		name: given.GetName(), devices: given.GetDevices(), systems: given.GetSystems(),
		from: math.MinInt64, to: math.MaxInt64, salt: xxhash.Sum64String(key.String() + "\n" + given.GetName()),
	}
	for _, country := range given.GetCountries() {
		r.countries = append(r.countries, [2]byte([]byte(country+"??"))) // Padded, so that a short code cannot panic.
	}
	for _, tag := range given.GetLanguages() {
		r.languages = append(r.languages, newWantedLanguage(tag))
	}
	if given.GetFrom() != nil {
		r.from = given.GetFrom().AsTime().UnixMilli()
	}
	if given.GetTo() != nil {
		r.to = given.GetTo().AsTime().UnixMilli()
	}
	var err error
	r.schedule, err = link.ScheduleOf(given)
	if err != nil {
		r.to = math.MinInt64 // This build does not know the time zone, so the rule never applies.
	}
	if given.GetLongUrl() != "" {
		r.choices = []Choice{{Variant: r.name, Destination: destination(given.GetLongUrl())}}
	}
	for _, variant := range given.GetSplit() {
		weight := uint64(variant.GetWeight())
		r.totalWeight += weight
		r.choices = append(r.choices, Choice{variant.GetName(), destination(variant.GetLongUrl()), weight})
	}
	return r
}

// Empty reports whether there is no rule.
func (s *Set) Empty() bool { return len(s.rules) == 0 }

// Public lists the choices that a visit without a query could get at the given time. fallsThrough
// reports whether such a visit could also match no rule, and so reach the link's own destination.
func (s *Set) Public(at time.Time) (all []*Choice, fallsThrough bool) {
	for _, r := range s.rules {
		if len(r.query) > 0 || !r.covers(at) {
			continue
		}
		for i := range r.choices {
			choice := &r.choices[i]
			if choice.weight > 0 || r.totalWeight == 0 {
				all = append(all, choice)
			}
		}
		if len(r.countries)+len(r.devices)+len(r.systems)+len(r.languages) == 0 {
			return all, false
		}
	}
	return all, true
}

func (r *rule) covers(at time.Time) bool {
	return r.from <= at.UnixMilli() && at.UnixMilli() < r.to && (r.schedule == nil || r.schedule.Covers(at))
}

// Choose returns the first matching rule's choice, or nil. If trace is set, it is called for each rule
// that is tried, with the condition that failed or "" for a match.
func (s *Set) Choose(visit *Visit, trace func(rule, unmet string)) *Choice {
	var queryMeets []bool
	if s.query.count > 0 {
		var buffer [usualConditions]bool
		queryMeets = s.query.appendMet(buffer[:0], visit.Query)
	}
	var spoken spokenLanguage
	if s.Needs.Language {
		spoken = newSpokenLanguage(visit.Language)
	}
	for i := range s.rules {
		r := &s.rules[i]
		unmet := r.unmet(visit, &spoken, queryMeets)
		if trace != nil {
			trace(r.name, unmet)
		}
		if unmet == "" {
			return r.choose(visit.Visitor)
		}
	}
	return nil
}

func (r *rule) unmet(visit *Visit, spoken *spokenLanguage, queryMeets []bool) string {
	switch {
	case len(r.countries) > 0 && !slices.Contains(r.countries, visit.Country):
		return "country"
	case len(r.devices) > 0 && !slices.Contains(r.devices, visit.Device):
		return "device"
	case len(r.systems) > 0 && !slices.Contains(r.systems, visit.OS):
		return "os"
	case len(r.languages) > 0 && !slices.ContainsFunc(r.languages, spoken.matches):
		return "language"
	}
	for _, condition := range r.query {
		if !queryMeets[condition] {
			return "query"
		}
	}
	if !r.covers(visit.At) { // Last, since it costs the most.
		return "time"
	}
	return ""
}

// choose hashes a visitor to a fixed fraction of the total weight, so that a small change of weights moves few people.
func (r *rule) choose(visitor uint64) *Choice {
	if r.totalWeight == 0 {
		return &r.choices[0]
	}
	var mixed [8]byte
	binary.LittleEndian.PutUint64(mixed[:], visitor^r.salt)
	fraction := xxhash.Sum64(mixed[:]) >> 32 // In units of 2^-32.
	point := (fraction * r.totalWeight) >> 32
	i := 0
	for ; point >= r.choices[i].weight; i++ {
		point -= r.choices[i].weight
	}
	return &r.choices[i]
}
