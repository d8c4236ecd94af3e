// Package check judges the history of a run under faults. Each guarantee has a pure function of
// its own, which returns the violations that it finds.
package check

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"waypost/internal/domain/snowflake"
)

// Kind is what a request asks for. A change has the name that a link's history gives it.
type Kind string

// The kinds of request.
const (
	Create  Kind = "created"
	Edit    Kind = "edited"
	Delete  Kind = "deleted"
	Restore Kind = "restored"
	Visit   Kind = "visited"
)

// Unknown is the status of a request that may or may not have taken effect.
const Unknown = 0

// History is all that a run saw. Times count from its start.
type History struct {
	Seed uint64
	// AliasHome is the region that decides every code that is not minted.
	AliasHome string
	// Steps is how many times faults were injected and healed.
	Steps int
	Ops   []Op
	// Apart has the times in which a region was out of touch with AliasHome.
	Apart []Span
	// Unflushed has a span for each kill of an edge. Clicks in that span may have been only in its memory.
	Unflushed []Span
	// Losses has one for each step of a run on clusters.
	Losses []Loss `json:",omitempty"`
	// Slack multiplies the times that a loss may cost.
	Slack int `json:",omitempty"`
	// Final is what each region held at the end, by code.
	Final map[string]map[string]Link
	// Followers has what each webhook's receiver and the feed's reader got, in order and with repeats.
	Followers map[string][]Notice
	// Refused counts the requests that receivers failed.
	Refused int
}

// Op is a request, with any retries under its Idempotency-Key.
type Op struct {
	Kind         Kind
	Region       string
	Call, Return time.Duration
	Status       int
	// Edge is the process that a visit went to.
	Edge string `json:",omitempty"`
	// Code is empty for a create without an alias that was never answered.
	Code string `json:",omitempty"`
	// URL is where a visit was sent, or the destination that a create or an edit sets. No two set the same one.
	URL string `json:",omitempty"`
	// Minted marks a create with a Snowflake code.
	Minted bool `json:",omitempty"`
	// ID is the decoded code of such a create, once it is acknowledged.
	ID snowflake.ID `json:",omitempty"`
	// IfMatch is set on every delete and restore, and on some edits.
	IfMatch  uint64 `json:",omitempty"`
	Restores uint64 `json:",omitempty"`
	// Version is the one that an acknowledged change made.
	Version uint64 `json:",omitempty"`
	// Probe marks the suite's own test for recovery, as opposed to the random traffic.
	Probe bool `json:",omitempty"`
	// Cold marks the first visit to an old link, which the edge must read from the link store.
	Cold bool `json:",omitempty"`
}

// Acknowledged reports whether the op is a change that was answered with success.
func (o Op) Acknowledged() bool { return o.Kind != Visit && o.Status/100 == 2 }

// Redirected reports whether the op is a click.
func (o Op) Redirected() bool { return o.Kind == Visit && o.Status == http.StatusFound }

func (o Op) String() string {
	return fmt.Sprintf("%s %q in %s at %v (status %d, version %d, %s)", o.Kind, o.Code, o.Region, o.Call.Round(time.Millisecond), o.Status, o.Version, o.URL)
}

// Span is a period of time in one region.
type Span struct {
	Region   string
	From, To time.Duration
	// Edge, if set, narrows it to the visits to one of the region's edges.
	Edge string `json:",omitempty"`
}

func (s Span) overlaps(o Op) bool {
	return s.Region == o.Region && (s.Edge == "" || s.Edge == o.Edge) && s.From <= o.Return && o.Call <= s.To
}

// Link is one link in a region's three views.
type Link struct {
	// Events is its history, from the link store.
	Events []Event
	// Listed and Clicks are from the catalogue.
	Listed State
	Clicks uint64
	// Status and Location are the edge's answer.
	Status   int
	Location string
}

// State is a link at one version.
type State struct {
	Version uint64
	URL     string
	Deleted bool
}

// Event is a change, and the state that it left.
type Event struct {
	State
	Kind     Kind
	Restores uint64 `json:",omitempty"`
}

// causedBy reports whether the op asks for exactly this event.
func (e Event) causedBy(o Op) bool {
	if e.Kind != o.Kind || (o.IfMatch != 0 && e.Version != o.IfMatch+1) {
		return false
	}
	return e.Restores == o.Restores && (o.URL == "" || e.URL == o.URL)
}

// Guarantee is a promise and its check.
type Guarantee struct {
	Name  string
	Check func(*History) []error
}

// Guarantees lists the checks that apply to the history.
func (h *History) Guarantees() []Guarantee {
	if len(h.Losses) > 0 {
		return slices.Concat(guarantees, lossGuarantees)
	}
	return guarantees
}

var guarantees = []Guarantee{
	{"enough traffic", EnoughTraffic},
	{"linearizable", Linearizable},
	{"durable", Durable},
	{"unique codes", UniqueCodes},
	{"rising ids", RisingIDs},
	{"true redirects", TrueRedirects},
	{"no wrong 404", NoWrong404},
	{"converged", Converged},
	{"clicks", Clicks},
	{"events leave", EventsLeave},
}

// changes groups the commands by code. A create that was never answered gets its code from the final state.
func (h *History) changes() map[string][]Op {
	madeBy := map[string]string{}
	for _, links := range h.Final {
		for code, link := range links {
			if len(link.Events) > 0 {
				madeBy[link.Events[0].URL] = code
			}
		}
	}
	byCode := map[string][]Op{}
	for _, op := range h.Ops {
		if op.Kind == Create && op.Code == "" {
			op.Code = madeBy[op.URL]
		}
		if op.Kind != Visit && op.Code != "" {
			byCode[op.Code] = append(byCode[op.Code], op)
		}
	}
	return byCode
}
