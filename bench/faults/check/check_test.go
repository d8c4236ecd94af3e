package check

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"
)

// The places of sound's ops.
const (
	mint = iota
	visitFirst
	edit
	staleEdit
	visitStale
	unknownDelete
	visitGone
	restore
	unknownEdit
	claim
	lostRace
	missInCut
	visitAlias
	unknownVisit
	visitBeforeKill
	unknownCreate
	visitCold
	visitInLoss
	visitLostEdge
	limitedEdit
)

// sound is a history that keeps every guarantee, and uses each allowance. Op i takes half of second 10i.
func sound() *History {
	h := &History{AliasHome: "eu", Steps: 1, Ops: []Op{
		mint:            {Kind: Create, Region: "eu", Code: "m", URL: "a", Minted: true, ID: 1, Status: 200, Version: 1},
		visitFirst:      {Kind: Visit, Region: "us", Code: "m", URL: "a", Status: 302},
		edit:            {Kind: Edit, Region: "us", Code: "m", URL: "b", Status: 200, Version: 2},
		staleEdit:       {Kind: Edit, Region: "eu", Code: "m", URL: "c", IfMatch: 1, Status: 412},
		visitStale:      {Kind: Visit, Region: "us", Code: "m", URL: "a", Status: 302},
		unknownDelete:   {Kind: Delete, Region: "us", Code: "m", IfMatch: 2},
		visitGone:       {Kind: Visit, Region: "eu", Code: "m", Status: 410},
		restore:         {Kind: Restore, Region: "eu", Code: "m", IfMatch: 3, Restores: 1, Status: 200, Version: 4},
		unknownEdit:     {Kind: Edit, Region: "us", Code: "m", URL: "d"},
		claim:           {Kind: Create, Region: "eu", Code: "alias", URL: "e", Status: 200, Version: 1},
		lostRace:        {Kind: Create, Region: "us", Code: "alias", URL: "f", Status: 409},
		missInCut:       {Kind: Visit, Region: "us", Code: "alias", Status: 404},
		visitAlias:      {Kind: Visit, Region: "us", Code: "alias", URL: "e", Status: 302},
		unknownVisit:    {Kind: Visit, Region: "us", Code: "alias"},
		visitBeforeKill: {Kind: Visit, Region: "eu", Edge: "edge-1", Code: "alias", URL: "e", Status: 302},
		unknownCreate:   {Kind: Create, Region: "us", URL: "g", Minted: true},
		visitCold:       {Kind: Visit, Region: "eu", Edge: "edge-2", Code: "m", URL: "a", Status: 302, Cold: true},
		visitInLoss:     {Kind: Visit, Region: "eu", Edge: "edge-2", Code: "m", Status: 410},
		visitLostEdge:   {Kind: Visit, Region: "eu", Edge: "edge-1", Code: "m", Status: 503},
		limitedEdit:     {Kind: Edit, Region: "us", Code: "m", URL: "h", Status: 429},
	}}
	h.Apart = []Span{{Region: "us", From: at(missInCut), To: at(unknownVisit)}}
	h.Unflushed = []Span{{Region: "eu", Edge: "edge-1", From: at(visitBeforeKill), To: at(visitBeforeKill) + time.Second}}
	h.Slack = 1
	h.Losses = []Loss{{
		Targets: []string{"edge-1"}, Region: "eu", From: at(visitBeforeKill) + time.Second, To: at(visitLostEdge + 1),
		ChangesBack: at(visitBeforeKill) + 11*time.Second, StatsBack: at(visitBeforeKill) + 2*time.Second,
	}}
	h.Final = map[string]map[string]Link{"eu": {}, "us": {}}
	h.set("m", 3, created("a"), Event{State{2, "b", false}, Edit, 0}, Event{State{3, "b", true}, Delete, 0}, Event{State{4, "a", false}, Restore, 1})
	h.set("alias", 1, created("e"))
	h.set("unanswered", 0, created("g"))
	for region := range h.Final {
		for i := range RedirectsPerStep {
			code := fmt.Sprint(region, i)
			h.Ops = append(h.Ops, Op{Kind: Create, Region: region, Code: code, URL: code, Status: 200, Version: 1},
				Op{Kind: Visit, Region: region, Code: code, URL: code, Status: 302})
			h.set(code, 1, created(code))
		}
	}
	h.Ops = append(h.Ops, Op{Kind: Delete, Region: "eu", Code: "eu0", IfMatch: 1, Status: 200, Version: 2})
	h.set("eu0", 1, created("eu0"), Event{State{2, "eu0", true}, Delete, 0})
	for i := range h.Ops {
		h.Ops[i].move(i)
	}
	h.Followers = map[string][]Notice{"hook": {
		created1: {ID: "1", Type: "link.created", Code: "m", Version: 1, URL: "a"},
		updated2: {ID: "2", Type: "link.updated", Code: "m", Version: 2, URL: "b"},
		repeat1:  {ID: "1", Type: "link.created", Code: "m", Version: 1, URL: "a"},
		deleted3: {ID: "3", Type: "link.deleted", Code: "m", Version: 3, URL: "b"},
		counted:  {ID: "c", Type: "clicks.counted", Code: "m", Clicks: 3},
		recount:  {ID: "c", Type: "clicks.counted", Code: "m", Clicks: 3},
		restore4: {ID: "4", Type: "link.restored", Code: "m", Version: 4, URL: "a"},
	}}
	for code, link := range h.Final["eu"] {
		if code != "m" {
			h.tell(code, link)
		}
	}
	return h
}

// The places of the notices that sound's follower got first.
const (
	created1 = iota
	updated2
	repeat1
	deleted3
	counted
	recount
	restore4
)

func (h *History) tell(code string, link Link) {
	notices := []Notice{{ID: code, Type: "clicks.counted", Code: code, Clicks: link.Clicks}}
	for _, event := range link.Events {
		notices = append(notices, Notice{ID: fmt.Sprint(code, "/", event.Version), Type: noticeTypes[event.Kind], Code: code, Version: event.Version, URL: event.URL})
	}
	h.Followers["hook"] = append(h.Followers["hook"], notices...)
}

func at(place int) time.Duration { return time.Duration(place) * 10 * time.Second }

func (o *Op) move(place int) { o.Call, o.Return = at(place), at(place)+time.Second/2 }

func created(url string) Event { return Event{State{1, url, false}, Create, 0} }

// set gives every region the link.
func (h *History) set(code string, clicks uint64, events ...Event) {
	link := Link{Events: events, Listed: events[len(events)-1].State, Clicks: clicks, Status: http.StatusGone}
	if !link.Listed.Deleted {
		link.Status, link.Location = http.StatusFound, link.Listed.URL
	}
	for _, links := range h.Final {
		links[code] = link
	}
}

func (h *History) spoil(region, code string, change func(*Link)) {
	link := h.Final[region][code]
	change(&link)
	h.Final[region][code] = link
}

func TestASoundHistoryPasses(t *testing.T) {
	for _, guarantee := range sound().Guarantees() {
		if violations := guarantee.Check(sound()); len(violations) > 0 {
			t.Errorf("%s: %v", guarantee.Name, violations)
		}
	}
}

// planted has faults by the guarantee that must catch them.
var planted = map[string]map[string]func(*History){
	"enough traffic": {
		"a region that refuses every visit": func(h *History) {
			h.Ops = slices.DeleteFunc(h.Ops, func(o Op) bool { return o.Region == "us" && o.Redirected() })
		},
		"a region that refuses every change": func(h *History) {
			h.Ops = slices.DeleteFunc(h.Ops, func(o Op) bool { return o.Region == "us" && o.Acknowledged() })
		},
		"no restore by the traffic": func(h *History) { h.Ops[restore].Probe = true },
		"no fault":                  func(h *History) { h.Steps = 0 },
	},
	"linearizable": {
		"two winners of one version":       func(h *History) { h.Ops[staleEdit].Status, h.Ops[staleEdit].Version = 200, 2 },
		"two winners of one alias":         func(h *History) { h.Ops[lostRace].Status, h.Ops[lostRace].Version = 200, 1 },
		"a refusal before its cause":       func(h *History) { h.Ops[staleEdit].move(visitFirst) },
		"a 404 for a link that exists":     func(h *History) { h.Ops[staleEdit].Status = 404 },
		"an unexpected status":             func(h *History) { h.Ops[staleEdit].Status = 500 },
		"an effect before it is asked for": func(h *History) { h.Ops[unknownDelete].move(unknownEdit) },
		"a refused change that was made":   func(h *History) { h.Ops[unknownDelete].Status = 412 },
		"a limited change that was made":   func(h *History) { h.Ops[unknownDelete].Status = 429 },
		"a link that nobody asked for":     func(h *History) { h.set("stray", 0, created("z")) },
		"a retry that applies twice": func(h *History) {
			h.set("m", 3, append(h.Final["eu"]["m"].Events, Event{State{5, "d", false}, Edit, 0}, Event{State{6, "d", false}, Edit, 0})...)
		},
	},
	"durable": {
		"an edit lost everywhere":   func(h *History) { h.set("m", 3, created("a")) },
		"a link lost in one region": func(h *History) { delete(h.Final["us"], "alias") },
		"a version overwritten":     func(h *History) { h.Ops[edit].URL = "z" },
	},
	"unique codes": {
		"an id minted twice":            func(h *History) { o := &h.Ops[unknownCreate]; o.Code, o.Status, o.Version = "m", 200, 1 },
		"a code taken over":             func(h *History) { h.set("alias", 1, created("f")) },
		"a retried create made another": func(h *History) { h.set("twin", 0, created("g")) },
	},
	"rising ids": {
		"a clock that went back": func(h *History) {
			acknowledge(h)
			h.Ops[mint].move(edit)
			h.Ops[mint].ID, h.Ops[unknownCreate].ID = 1, 2
		},
		"a code that is no id": func(h *History) { h.Ops[mint].ID = 0 },
	},
	"true redirects": {
		"another link's destination":     func(h *History) { h.Ops[visitFirst].URL = "e" },
		"a refused edit's destination":   func(h *History) { h.Ops[visitStale].URL = "c" },
		"a destination before its edit":  func(h *History) { h.Ops[visitFirst].URL = "b" },
		"gone without a delete":          func(h *History) { h.Ops[visitAlias].Status = 410 },
		"a status that no visit may get": func(h *History) { h.Ops[visitAlias].Status = 500 },
	},
	"no wrong 404": {
		"outside a cut":          func(h *History) { h.Apart = nil },
		"a minted code in a cut": func(h *History) { h.Ops[missInCut].Code = "unanswered"; acknowledge(h) },
		"in the alias's home":    func(h *History) { h.Ops[missInCut].Region, h.Apart[0].Region = "eu", "eu" },
		"after it was served":    func(h *History) { h.Ops[missInCut].move(unknownVisit) },
	},
	"converged": {
		"a missing link":     func(h *History) { delete(h.Final["us"], "alias") },
		"a shorter history":  func(h *History) { h.spoil("us", "m", func(l *Link) { l.Events = l.Events[:1] }) },
		"a stale catalogue":  func(h *History) { h.spoil("us", "m", func(l *Link) { l.Listed.Version-- }) },
		"a stale edge":       func(h *History) { h.spoil("eu", "m", func(l *Link) { l.Location = "b" }) },
		"counts that differ": func(h *History) { h.spoil("us", "alias", func(l *Link) { l.Clicks++ }) },
		"nothing was read":   func(h *History) { h.Final = nil },
	},
	"clicks": {
		"one counted twice":              func(h *History) { h.spoil("us", "m", func(l *Link) { l.Clicks++ }) },
		"more than the unknown explains": func(h *History) { h.set("alias", 4, created("e")) },
		"one lost without a kill":        func(h *History) { h.spoil("us", "m", func(l *Link) { l.Clicks-- }) },
		"one lost after its flush":       func(h *History) { h.Unflushed[0].From += time.Second },
		"a kill in another region":       func(h *History) { h.Unflushed[0].Region = "us" },
		"a kill of another edge":         func(h *History) { h.Unflushed[0].Edge = "edge-2" },
	},
	"events leave": {
		"a change that never came": func(h *History) { h.Followers["hook"][restore4] = h.Followers["hook"][repeat1] },
		"changes out of order":     func(h *History) { slices.Reverse(h.Followers["hook"][updated2:counted]) },
		"a change under two ids":   func(h *History) { h.Followers["hook"][repeat1].ID = "other" },
		"two changes under one id": func(h *History) { h.Followers["hook"][repeat1].URL = "z" },
		"clicks under two ids":     func(h *History) { h.Followers["hook"][recount].ID = "other" },
		"a click that never came":  func(h *History) { h.spoil("eu", "m", func(l *Link) { l.Clicks++ }) },
		"an event of no link":      func(h *History) { h.tell("stray", Link{}) },
		"no follower":              func(h *History) { h.Followers = nil },
	},
	"live edges redirect": {
		"a 503 for an old link":                  func(h *History) { h.Ops[visitInLoss].Status = 503 },
		"no answer":                              func(h *History) { h.Ops[visitInLoss].Status = Unknown },
		"a 503 for an uncached link":             func(h *History) { h.Ops[visitCold].Status = 503 },
		"only cached links were tried":           func(h *History) { h.Ops[visitCold].Cold = false },
		"a failure at an edge that was not lost": func(h *History) { h.Losses[0].Targets = []string{"NATS-1"} },
	},
	"back in time": {
		"late changes":          func(h *History) { h.Losses[0].ChangesBack += time.Millisecond },
		"late stats":            func(h *History) { h.Losses[0].StatsBack += 10 * time.Second },
		"stats that never came": func(h *History) { h.Losses[0].StatsBack = 0 },
	},
	"exact totals": {
		"one lost a second before the kill": func(h *History) { h.Unflushed[0].To += time.Second / 2 },
		"one counted twice":                 func(h *History) { h.spoil("us", "m", func(l *Link) { l.Clicks++ }) },
	},
}

// acknowledge answers the create that sound leaves unknown, before any visit.
func acknowledge(h *History) {
	op := &h.Ops[unknownCreate]
	op.Code, op.Status, op.Version = "unanswered", 200, 1
	op.move(mint)
}

func TestEachCheckCatchesItsPlantedFaults(t *testing.T) {
	for _, guarantee := range sound().Guarantees() {
		if len(planted[guarantee.Name]) == 0 {
			t.Errorf("nothing is planted for %s", guarantee.Name)
		}
		for name, plant := range planted[guarantee.Name] {
			h := sound()
			if plant(h); len(guarantee.Check(h)) == 0 {
				t.Errorf("%s does not catch: %s", guarantee.Name, name)
			}
		}
	}
}
