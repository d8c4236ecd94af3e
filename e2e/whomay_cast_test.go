package e2e

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

const (
	// privateText is in the first owner's destinations, titles, addresses, domains and names of keys and shares.
	privateText = "zqxprivate"
	sharedTag   = "spring"
)

// cast is two owners, a principal of each kind, and the first owner's things.
type cast struct {
	t                   *testing.T
	system              *rig.System
	owner, other, admin *user
	credentials         map[kind]rig.Header
	// link has the tag sharedTag, and click is the token of a click on it.
	link, click string
	// spare is a member who makes no call.
	spare *rig.Person
	// receiver is where webhooks lead.
	receiver *rig.Receiver
	// ownChanges counts the suspensions and reinstatements around calls.
	ownChanges int
}

func bearer(token string) rig.Header { return rig.Header{"Authorization": "Bearer " + token} }

func newCast(t *testing.T, system *rig.System) *cast {
	ctx := t.Context()
	named := func(name string) *user {
		key, err := system.NewOwner(ctx, name)
		check(t, err)
		return &user{system.Client(key.Token), t, system, name}
	}
	c := &cast{t: t, system: system, owner: named("first-owner"), other: named("second-owner"), admin: &user{system.Admin(), t, system, "admin"}}
	c.receiver = rig.NewReceiver()
	t.Cleanup(c.receiver.Close)
	person := func(role string) *rig.Person {
		joined, err := system.NewPerson(ctx, c.owner.name, unique(privateText)+"@example.org", role)
		check(t, err)
		return joined
	}

	var expiring *api.CreatedKey
	testkit.Eventually(t, func() (err error) { // On a stalled machine, the time can pass before the writer decides.
		expiring, err = c.owner.CreateKey(ctx, api.NewKey{Name: privateText, Scope: "write", ExpiresAt: new(time.Now().Add(time.Second))})
		return err
	})
	revoked := c.newKey("write")
	check(t, c.owner.RevokeKey(ctx, revoked.ID))
	removed := person("manager")
	check(t, c.owner.RemoveMember(ctx, c.owner.name, removed.MemberID))
	ofBoth := c.owner.person("manager") // The other owner knows this address.
	c.other.submit(ofBoth.Cookie, "join", rig.Form{"token": c.other.invite(ofBoth.Email, "manager")})
	c.spare = person("viewer")

	c.link = c.owner.create(api.NewLink{
		LongURL: somewhere + privateText, Title: privateText, Tags: []string{sharedTag, privateText}, Options: api.Options{TrackConversions: new(true)},
	}).Code
	c.click = c.owner.token(c.link, "")
	c.owner.awaitClicks(c.link, 1, 0)
	c.newDomain()

	c.credentials = map[kind]rig.Header{
		nobody: {}, badKey: bearer("wp_madeup"), revokedKey: bearer(revoked.Token), expiredKey: bearer(expiring.Token),
		readKey: bearer(c.newKey("read").Token), linksKey: bearer(c.newKey("links").Token), writeKey: bearer(c.newKey("write").Token),
		adminKey: bearer(system.AdminKey), suspendedKey: bearer(c.newKey("write").Token), othersKey: bearer(c.other.Key),

		viewer: person("viewer").Cookie.Header(), editor: person("editor").Cookie.Header(),
		manager: person("manager").Cookie.Header(), managerOfBoth: ofBoth.Cookie.Header(),
		othersManager: c.other.person("manager").Cookie.Header(), removedPerson: removed.Cookie.Header(),

		linkShare: bearer(c.owner.readerOf(c.owner.ShareLink(ctx, c.link, api.NewShare{Name: privateText})).Key),
		tagShare:  bearer(c.owner.readerOf(c.owner.ShareTag(ctx, sharedTag, api.NewShare{Name: privateText})).Key),
	}
	time.Sleep(time.Until(*expiring.ExpiresAt))
	return c
}

func (c *cast) newLink(tags ...string) string {
	return c.owner.create(api.NewLink{LongURL: somewhere + privateText, Title: privateText, Tags: tags}).Code
}

func (c *cast) deletedLink() string {
	code := c.newLink()
	check(c.t, c.owner.Delete(c.t.Context(), code))
	return code
}

func (c *cast) blockedLink() string {
	code := c.newLink()
	check(c.t, failure(c.admin.Block(c.t.Context(), code, privateText)))
	return code
}

// newTag is the tag of one new link.
func (c *cast) newTag() string {
	tag := unique("tag")
	c.owner.lists("the tag's links", []string{c.newLink(tag)}, client.Param("tag", tag))
	return tag
}

func (c *cast) newKey(scope string) *api.CreatedKey {
	key, err := c.admin.CreateKey(c.t.Context(), api.NewKey{Name: privateText, Scope: scope, Owner: c.owner.name})
	check(c.t, err)
	return key
}

func (c *cast) keyThatMadeALink() string {
	key := c.newKey("links")
	check(c.t, failure(c.system.Client(key.Token).Shorten(c.t.Context(), api.NewLink{LongURL: somewhere + privateText})))
	return key.ID
}

func (c *cast) newWebhook(everyOwner bool) string {
	webhook, err := c.admin.CreateWebhook(c.t.Context(), api.NewWebhook{
		URL: c.receiver.URL + "/" + privateText, Types: []string{api.LinkSpiked}, Owner: c.owner.name, EveryOwner: everyOwner,
	})
	check(c.t, err)
	return webhook.ID
}

func (c *cast) newShare() string {
	share, err := c.owner.ShareLink(c.t.Context(), c.link, api.NewShare{Name: privateText})
	check(c.t, err)
	return share.ID
}

func (c *cast) newInvitation() string {
	invited, err := c.owner.Invite(c.t.Context(), c.owner.name, unique(privateText)+"@example.org", "viewer")
	check(c.t, err)
	return invited.ID
}

// newDomain is kept for the first owner.
func (c *cast) newDomain() string {
	domain := api.NewDomain{Host: unique(privateText) + ".example", DomainSettings: api.DomainSettings{Owners: []string{c.owner.name}}}
	check(c.t, failure(c.admin.AddDomain(c.t.Context(), domain)))
	return domain.Host
}

func (c *cast) statsStore() (id string) {
	testkit.Eventually(c.t, func() error {
		list, err := c.admin.StatsStores(c.t.Context())
		check(c.t, err)
		if len(list.Stores) == 0 {
			return errors.New("no stats store is listed")
		}
		id = list.Stores[0].ID
		return nil
	})
	return id
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func (c *cast) pathValues(route string, request aimed) []string {
	values := slices.Clone(request.path)
	for _, parameter := range pathParameter.FindAllString(route, -1)[len(values):] {
		value := map[string]string{"{code}": c.link, "{name}": c.owner.name, "{tag}": sharedTag}[parameter]
		if value == "" {
			c.t.Fatalf("the row of %s needs a value for %s", route, parameter)
		}
		values = append(values, value)
	}
	return values
}

// outcome is what a call got.
type outcome struct {
	status int
	body   string
}

func (c *cast) call(who kind, route string, request aimed) outcome {
	method, path, _ := strings.Cut(route, " ")
	for _, value := range c.pathValues(route, request) {
		path = strings.Replace(path, pathParameter.FindString(path), value, 1)
	}
	if who == suspendedKey || request.suspended {
		c.ownChanges += 2
		check(c.t, c.admin.Suspend(c.t.Context(), c.owner.name, "spam"))
		defer func() { check(c.t, c.admin.Reinstate(c.t.Context(), c.owner.name)) }()
	}
	got := c.exchange(method, path+"?"+request.query, request.body, c.credentials[who])
	if got.status == http.StatusOK {
		got.status = cmp.Or(statusInside(c.t, route, got.body), got.status)
	}
	return got
}

// exchange leaves a stream of events unread, since it has no end.
func (c *cast) exchange(method, target, body string, header rig.Header) outcome {
	ctx, cancel := context.WithTimeout(c.t.Context(), testkit.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.system.APIURL+target, strings.NewReader(body))
	check(c.t, err)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	response, err := c.admin.HTTP.Do(request)
	check(c.t, err)
	defer func() { _ = response.Body.Close() }()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return outcome{status: response.StatusCode}
	}
	text, err := io.ReadAll(response.Body)
	check(c.t, err)
	return outcome{status: response.StatusCode, body: string(text)}
}

// statusInside is the status of the one item of a route that answers 200 whatever became of it, or else 0.
func statusInside(t *testing.T, route, body string) int {
	succeeded := true
	switch route {
	case "POST /v1/bulk/create", "POST /v1/bulk/edit", "POST /v1/bulk/delete":
		return decode[api.BulkResult](t, body).Results[0].Status
	case "POST /v1/bulk/transfer":
		succeeded = decode[api.HandoverPage](t, body).Moved == 1
	case "POST /v1/import/visits":
		succeeded = decode[api.ImportedVisits](t, body).Results[0].Count == 1
	case "POST /v1/undo":
		succeeded = decode[api.UndoResult](t, body).Counts["deleted"] == 1
	case "POST /v1/import":
		lines := strings.Split(strings.TrimSpace(body), "\n")
		succeeded = decode[api.ImportLine](t, lines[len(lines)-1]).Summary.Created == 1
	}
	if !succeeded {
		return http.StatusForbidden
	}
	return 0
}

var acceptedCommands = regexp.MustCompile(`(?m)^waypost_writer_commands_total\{action="(\w+)",status="200"\} (\d+)$`)

// countChanges counts the commands that the writer has accepted, by which every link and control record changes.
func (c *cast) countChanges() (total int) {
	response, err := rig.Send(c.t.Context(), c.system.OpsURL, rig.Request{Target: "/metrics"})
	check(c.t, err)
	for _, match := range acceptedCommands.FindAllStringSubmatch(response.Body, -1) {
		// An erasure goes on by itself.
		if match[1] != "seal_link" && match[1] != "confirm_erasure" {
			total += decode[int](c.t, match[2])
		}
	}
	if total == 0 {
		c.t.Fatal("/metrics counts no commands")
	}
	return total - c.ownChanges
}

// countSales reports a last conversion and waits for it, by which time all earlier ones are counted.
func (c *cast) countSales() (sales uint64) {
	check(c.t, c.owner.convert(api.NewConversion{Click: c.click, Event: "last", ID: "1"}))
	testkit.Eventually(c.t, func() error {
		counts := map[string]uint64{}
		for _, sum := range c.owner.stats(c.link).Conversions {
			counts[sum.Event] = sum.Count
		}
		if counts["last"] == 0 {
			return errors.New("the last conversion is not counted yet")
		}
		sales = counts["sale"]
		return nil
	})
	return sales
}
