package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"waypost/internal/testing/rig"
)

// kind is a kind of principal. Unless its name says otherwise, it belongs to the first owner.
type kind string

const (
	nobody        kind = "nobody"
	badKey        kind = "a made-up key"
	revokedKey    kind = "a revoked key"
	expiredKey    kind = "an expired key"
	removedPerson kind = "a removed manager"

	readKey      kind = "a read key"
	linksKey     kind = "a links key"
	writeKey     kind = "a write key"
	adminKey     kind = "an admin key"
	suspendedKey kind = "a write key while its owner is suspended"

	viewer        kind = "a viewer"
	editor        kind = "an editor"
	manager       kind = "a manager"
	managerOfBoth kind = "a manager of both owners"

	othersKey     kind = "another owner's write key"
	othersManager kind = "another owner's manager"

	linkShare kind = "a link's share"
	tagShare  kind = "a tag's share"
)

// kinds is a set of them.
type kinds []kind

func (k kinds) and(more ...kind) kinds { return slices.Concat(k, more) }

var (
	admins   = kinds{adminKey}
	managers = admins.and(writeKey, manager, managerOfBoth)
	editors  = managers.and(linksKey, editor)
	readers  = editors.and(readKey, viewer, suspendedKey)

	outsiders    = kinds{othersKey, othersManager}
	shareReaders = kinds{linkShare, tagShare}
	// strangers get 401 from every route. The others' refusals are 403 or 404.
	strangers = kinds{nobody, badKey, revokedKey, expiredKey, removedPerson}
	everyKind = slices.Concat(readers, outsiders, shareReaders, strangers)
)

// decision says who may make a request. Everyone else must be refused.
type decision struct {
	route   string
	allowed kinds
	// aim makes a valid request about the first owner's things. It runs again for each caller who is allowed.
	aim func(*cast) aimed
}

// aimed is what a request has beside its route.
type aimed struct {
	// path has a value for each of the route's parameters. Without it, {code} is a link and {name} the first owner.
	path        []string
	query, body string
	// suspended has the first owner suspended for the length of the call.
	suspended bool
}

func plainly(*cast) aimed { return aimed{} }

func byOwner(c *cast) aimed { return aimed{query: "owner=" + c.owner.name} }

func at(values ...string) aimed { return aimed{path: values} }

func (a aimed) with(body string, values ...any) aimed {
	a.body = fmt.Sprintf(body, values...)
	return a
}

// decisions follow the manual, not the server. A new route needs a row here.
var decisions = []decision{
	{"POST /v1/shorten", editors, func(c *cast) aimed { return byOwner(c).with(`{"long_url": %q}`, somewhere) }},
	{"GET /v1/links", readers, byOwner},
	{"GET /v1/links/{code}", readers, plainly},
	{"PATCH /v1/links/{code}", editors, func(c *cast) aimed { return at(c.newLink()).with(`{"title": "new"}`) }},
	{"PUT /v1/links/{code}", editors, func(c *cast) aimed { return at(c.newLink()).with(`{"title": "new"}`) }},
	{"DELETE /v1/links/{code}", editors, func(c *cast) aimed { return at(c.newLink()) }},
	{"POST /v1/links/{code}/restore", editors, func(c *cast) aimed { return at(c.deletedLink()).with(`{"version": 1}`) }},
	{"GET /v1/links/{code}/history", readers, plainly},
	{"GET /v1/links/{code}/history", readers, func(c *cast) aimed { return at(c.deletedLink()) }},
	{"GET /v1/links/{code}/codes", readers, plainly},
	{"POST /v1/links/{code}/codes", editors, func(*cast) aimed { return aimed{}.with(`{"alias": %q}`, unique("extra")) }},
	{"GET /v1/links/{code}/dry-run", readers, plainly},
	{"GET /v1/links/{code}/qr", readers, plainly},
	{"GET /v1/tags/{tag}/qr", readers, func(c *cast) aimed { return aimed{path: []string{c.newTag()}, query: "owner=" + c.owner.name} }},

	{"GET /v1/links/{code}/stats", readers, plainly},
	{"GET /v1/links/{code}/stats.csv", readers, plainly},
	{"GET /v1/links/{code}/live", readers, plainly},
	{"GET /v1/stats", readers, byOwner},
	{"GET /v1/stats.csv", readers, byOwner},
	{"GET /v1/live", readers, byOwner},
	{"POST /v1/conversions", editors, func(c *cast) aimed {
		return aimed{}.with(`{"click": %q, "event": "sale", "id": %q}`, c.click, unique("order"))
	}},
	{"GET /v1/unknown-codes", editors, func(c *cast) aimed { return aimed{query: "domain=" + c.newDomain()} }},

	{"POST /v1/links/{code}/shares", editors, plainly},
	{"POST /v1/tags/{tag}/shares", editors, byOwner},
	{"GET /v1/links/{code}/shares", readers, plainly},
	{"GET /v1/tags/{tag}/shares", readers, byOwner},
	{"GET /v1/shares", readers, byOwner},
	{"DELETE /v1/shares/{id}", editors.and(suspendedKey), func(c *cast) aimed { return at(c.newShare()) }},
	{"GET /v1/shared", shareReaders, plainly},
	{"GET /v1/shared/stats", shareReaders, plainly},
	{"GET /v1/shared/stats.csv", shareReaders, plainly},

	{"GET /v1/feed", readers, byOwner},
	{"POST /v1/webhooks", managers, func(c *cast) aimed { return aimed{}.with(`{"url": %q, "owner": %q}`, c.receiver.URL, c.owner.name) }},
	{"POST /v1/webhooks", admins, func(c *cast) aimed {
		return aimed{}.with(`{"url": %q, "owner": %q, "every_owner": true, "types": ["link.spike"]}`, c.receiver.URL, c.owner.name)
	}},
	{"GET /v1/webhooks", managers.and(suspendedKey), byOwner},
	{"GET /v1/webhooks/{id}", managers.and(suspendedKey), func(c *cast) aimed { return at(c.newWebhook(false)) }},
	{"GET /v1/webhooks/{id}/deliveries", managers.and(suspendedKey), func(c *cast) aimed { return at(c.newWebhook(false)) }},
	{"PATCH /v1/webhooks/{id}", managers, func(c *cast) aimed { return at(c.newWebhook(false)).with(`{"paused": true}`) }},
	{"PATCH /v1/webhooks/{id}", admins, func(c *cast) aimed { return at(c.newWebhook(true)).with(`{"paused": true}`) }},
	{"POST /v1/webhooks/{id}/test", managers, func(c *cast) aimed { return at(c.newWebhook(false)) }},
	{"POST /v1/webhooks/{id}/rotate", managers, func(c *cast) aimed { return at(c.newWebhook(false)) }},
	{"POST /v1/webhooks/{id}/replay", managers, func(c *cast) aimed { return at(c.newWebhook(false)).with(`{"since": "2026-01-01T00:00:00Z"}`) }},
	{"DELETE /v1/webhooks/{id}", managers.and(suspendedKey), func(c *cast) aimed { return at(c.newWebhook(false)) }},

	{"POST /v1/bulk/create", editors, func(c *cast) aimed { return byOwner(c).with(`{"links": [{"long_url": %q}]}`, somewhere) }},
	{"POST /v1/bulk/edit", editors, func(c *cast) aimed { return aimed{}.with(`{"links": [{"code": %q, "title": "new"}]}`, c.newLink()) }},
	{"POST /v1/bulk/delete", editors, func(c *cast) aimed { return aimed{}.with(`{"links": [{"code": %q}]}`, c.newLink()) }},
	{"POST /v1/import/visits", editors, func(c *cast) aimed {
		at := time.Now().Truncate(time.Hour).AddDate(0, 0, -1)
		return aimed{}.with(`{"links": [{"code": %q, "source": "old.example", "until": %q, "visits": [{"at": %q}]}]}`,
			c.newLink(), at.Add(time.Second).Format(time.RFC3339), at.Format(time.RFC3339))
	}},
	{"POST /v1/import", editors, func(c *cast) aimed { return byOwner(c).with("code,long_url\n%s,%s\n", unique("imported"), somewhere) }},
	{"GET /v1/export", readers, func(c *cast) aimed { return aimed{query: "format=csv&owner=" + c.owner.name} }},
	{"GET /v1/export", editors.and(suspendedKey), byOwner}, // JSON Lines holds password hashes.

	{"GET /v1/audit", managers.and(suspendedKey), byOwner},
	{"GET /v1/audit/export", managers.and(suspendedKey), byOwner},
	{"POST /v1/undo", managers, func(c *cast) aimed {
		since := time.Now().Add(-time.Minute).Format(time.RFC3339)
		return aimed{}.with(`{"owner": %q, "actor": %q, "since": %q}`, c.owner.name, c.keyThatMadeALink(), since)
	}},

	{"GET /v1/me", readers.and(outsiders...), plainly},
	{"GET /v1/keys", readers, byOwner},
	{"POST /v1/keys", managers, func(c *cast) aimed {
		return aimed{}.with(`{"name": "new", "scope": "write", "owner": %q}`, c.owner.name)
	}},
	{"POST /v1/keys", admins, func(c *cast) aimed {
		return aimed{}.with(`{"name": "new", "scope": "admin", "owner": %q}`, c.owner.name)
	}},
	{"GET /v1/keys/{id}/revocation", managers.and(suspendedKey), func(c *cast) aimed { return at(c.newKey("write").ID) }},
	{"DELETE /v1/keys/{id}", managers.and(suspendedKey), func(c *cast) aimed { return at(c.newKey("write").ID) }},
	{"DELETE /v1/keys/{id}", admins, func(c *cast) aimed { return at(c.newKey("admin").ID) }},

	{"GET /v1/owners/{name}/members", managers.and(suspendedKey), plainly},
	{"POST /v1/owners/{name}/members", managers, func(*cast) aimed { return aimed{}.with(`{"email": %q, "role": "manager"}`, newEmail()) }},
	{"PATCH /v1/owners/{name}/members/{id}", managers, func(c *cast) aimed { return at(c.owner.name, c.spare.MemberID).with(`{"role": "editor"}`) }},
	{"DELETE /v1/owners/{name}/members/{id}", managers.and(suspendedKey), func(c *cast) aimed { return at(c.owner.name, c.newInvitation()) }},
	{"GET /v1/people", admins, plainly},
	{"POST /v1/people/{id}/reset", admins, func(c *cast) aimed { return at(c.spare.ID) }},

	{"GET /v1/domains", readers.and(outsiders...), plainly},
	{"POST /v1/domains", admins, func(*cast) aimed { return aimed{}.with(`{"host": "%s.example"}`, unique("new")) }},
	{"PATCH /v1/domains/{host}", admins, func(c *cast) aimed { return at(c.newDomain()).with(`{"root_url": %q}`, somewhere) }},
	{"DELETE /v1/domains/{host}", admins, func(c *cast) aimed { return at(c.newDomain()) }},

	{"GET /v1/owners", admins, plainly},
	{"POST /v1/owners", admins, func(*cast) aimed { return aimed{}.with(`{"name": %q}`, unique("new")) }},
	{"PATCH /v1/owners/{name}", managers, func(*cast) aimed { return aimed{body: `{"default_domain": null}`} }},
	{"GET /v1/blocks", admins, plainly},
	{"POST /v1/links/{code}/block", admins, func(c *cast) aimed { return at(c.newLink()).with(`{"reason": "spam"}`) }},
	{"DELETE /v1/links/{code}/block", admins, func(c *cast) aimed { return at(c.blockedLink()) }},
	{"POST /v1/owners/{name}/suspend", admins, func(*cast) aimed { return aimed{suspended: true, body: `{"reason": "more"}`} }},
	{"DELETE /v1/owners/{name}/suspend", admins, func(*cast) aimed { return aimed{suspended: true} }},

	{"GET /v1/status", admins, plainly},
	{"GET /v1/status/history", admins, plainly},
	{"GET /v1/stats-stores", admins, plainly},
	{"DELETE /v1/stats-stores/{id}", admins, func(c *cast) aimed { return at(c.statsStore()) }},

	// Late, since the other owner then knows of the first.
	{"POST /v1/links/{code}/transfer", admins.and(managerOfBoth), func(c *cast) aimed { return at(c.newLink()).with(`{"owner": %q}`, c.other.name) }},
	{"POST /v1/bulk/transfer", admins.and(managerOfBoth), func(c *cast) aimed {
		return aimed{}.with(`{"from": %q, "owner": %q, "tag": %q}`, c.owner.name, c.other.name, c.newTag())
	}},

	{"GET /v1/erasures", admins, plainly},
	{"POST /v1/links/{code}/erase", admins, func(c *cast) aimed { return at(c.newLink()) }},
	{"POST /v1/people/{id}/erase", admins, func(c *cast) aimed { return at(c.spare.ID) }},
	{"POST /v1/owners/{name}/erase", admins, plainly}, // Last, since it ends the first owner.
}

func TestEveryRouteHasADecision(t *testing.T) {
	description := decode[struct{ Paths map[string]map[string]any }](t, begin(t).send(rig.Request{Target: "/openapi.json"}).Body)
	described := map[string]bool{}
	for path, operations := range description.Paths {
		for method := range operations {
			route := strings.ToUpper(method) + " " + path
			described[route] = true
			if !slices.ContainsFunc(decisions, func(d decision) bool { return d.route == route }) {
				t.Errorf("%s needs a row in decisions, which says who may call it", route)
			}
		}
	}
	for _, d := range decisions {
		if !described[d.route] {
			t.Errorf("decisions has a row for %s, which is no route", d.route)
		}
	}
}

func TestWhoMayCallEachRoute(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	// Reads are charged by the clock, so on a busy machine the default would refuse some.
	c := newCast(t, ownSystem(t, "--read-time", "1m", "--outbound-allow", "loopback"))
	for _, d := range decisions {
		request := d.aim(c)
		before := c.countChanges()
		for _, who := range everyKind {
			if !slices.Contains(d.allowed, who) {
				c.isRefused(who, d.route, request)
			}
		}
		if changes := c.countChanges() - before; changes != 0 {
			t.Errorf("%s made %d changes for callers whom it must refuse", d.route, changes)
		}
		for _, who := range d.allowed {
			if !strings.HasPrefix(d.route, http.MethodGet) {
				request = d.aim(c)
			}
			c.isAllowed(who, d.route, request)
		}
		if d.route == "POST /v1/conversions" { // These pass no writer.
			equal(t, "conversions, one for each caller who is allowed", c.countSales(), uint64(len(d.allowed)))
		}
	}
}

func (c *cast) isAllowed(who kind, route string, request aimed) {
	got := c.call(who, route, request)
	if got.status/100 != 2 {
		c.t.Errorf("%s must allow %s, and answered %d: %.300s", route, who, got.status, got.body)
	}
	if slices.Contains(outsiders.and(shareReaders...), who) {
		c.revealsNothing(who, route, request, got)
	}
}

func (c *cast) isRefused(who kind, route string, request aimed) {
	got := c.call(who, route, request)
	wanted := []int{http.StatusForbidden, http.StatusNotFound}
	if slices.Contains(strangers, who) || request.suspended && slices.Contains(shareReaders, who) {
		wanted = []int{http.StatusUnauthorized}
	}
	if !slices.Contains(wanted, got.status) {
		c.t.Errorf("%s must refuse %s with %v, and answered %d: %.300s", route, who, wanted, got.status, got.body)
	}
	c.revealsNothing(who, route, request, got)
	if !slices.Contains(outsiders, who) {
		return
	}

	// An outsider must not learn whether the thing exists.
	if values := c.pathValues(route, request); len(values) > 0 {
		const absent = "absent"
		existing := values[len(values)-1]
		elsewhere := request
		elsewhere.path = append(slices.Clone(values[:len(values)-1]), absent)
		if other := c.call(who, route, elsewhere); other.body != strings.ReplaceAll(got.body, existing, absent) {
			c.t.Errorf("%s tells %s what exists: %s, but otherwise %s", route, who, got.body, other.body)
		}
	}
	// Nor may the first owner's things show when the outsider names no owner.
	if strings.HasPrefix(route, http.MethodGet) && strings.Contains(request.query, "owner=") {
		request.query = strings.Replace(request.query, "owner="+c.owner.name, "", 1)
		c.revealsNothing(who, route, request, c.call(who, route, request))
	}
}

// revealsNothing lets an answer repeat what the request itself said.
func (c *cast) revealsNothing(who kind, route string, request aimed, got outcome) {
	private := []string{privateText}
	if !slices.Contains(readers, who) {
		private = append(private, c.owner.name)
	}
	if slices.Contains(slices.Concat(outsiders, strangers), who) {
		private = append(private, c.link)
	}
	said := fmt.Sprint(c.pathValues(route, request), request.query, request.body)
	for _, text := range private {
		if strings.Contains(got.body, text) && !strings.Contains(said, text) {
			c.t.Errorf("%s shows %q to %s: %.300s", route, text, who, got.body)
		}
	}
}
