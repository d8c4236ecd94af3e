package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

// refused checks a problem's status and field, and that its detail holds the cause.
func refused(t *testing.T, err error, status int, field, cause string) {
	t.Helper()
	got, ok := errors.AsType[*api.Problem](err)
	if !ok {
		t.Errorf("got %v, want a %d about %q", err, status, field)
	} else if got.Status != status || got.Field != field || !strings.Contains(got.Detail, cause) {
		t.Errorf("got %d about %q (%s), want %d about %q (%s)", got.Status, got.Field, got.Detail, status, field, cause)
	}
}

func endsWith(t *testing.T, command rig.Command, exitCode int, parts ...string) {
	t.Helper()
	process, err := command.Run()
	check(t, err)
	if process.ExitCode() != exitCode {
		t.Fatalf("%v ended with %d, want %d:\n%s", command.Args, process.ExitCode(), exitCode, process.Output())
	}
	contains(t, process.Output(), parts...)
}

// failure is the error of a call whose result does not matter.
func failure[T any](_ T, err error) error { return err }

// atOnce runs do n times, all released together.
func atOnce(n int, do func(i int)) {
	var running sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		running.Go(func() {
			<-start
			do(i)
		})
	}
	close(start)
	running.Wait()
}

var names atomic.Int64

// unique is a name that no other test has, also under -count.
func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, names.Add(1)) }

// user is an owner with a write key. Its methods fail the test on an error.
type user struct {
	*client.Client
	t      *testing.T
	system *rig.System
	name   string
}

func newUser(t *testing.T, system *rig.System) *user {
	t.Helper()
	key, err := system.NewOwner(t.Context(), unique("owner"))
	check(t, err)
	return &user{system.Client(key.Token), t, system, key.Owner}
}

// begin makes a test parallel, and gives it an owner in the shared system.
func begin(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	return newUser(t, shared)
}

// reconnect follows the system to its addresses after a start.
func (u *user) reconnect() { u.Client = u.system.Client(u.Key) }

func (u *user) create(link api.NewLink, options ...client.Option) *api.Link {
	u.t.Helper()
	created, err := u.Shorten(u.t.Context(), link, options...)
	check(u.t, err)
	return created
}

func (u *user) shorten(longURL string) string {
	u.t.Helper()
	return u.create(api.NewLink{LongURL: longURL}).Code
}

func (u *user) get(code string) *api.Link {
	u.t.Helper()
	link, err := u.Get(u.t.Context(), code)
	check(u.t, err)
	return link
}

func (u *user) edit(code string, edit api.Edit, options ...client.Option) *api.Link {
	u.t.Helper()
	link, err := u.Edit(u.t.Context(), code, edit, options...)
	check(u.t, err)
	return link
}

func (u *user) stats(code string, options ...client.Option) *api.Stats {
	u.t.Helper()
	stats, err := u.Stats(u.t.Context(), code, options...)
	check(u.t, err)
	return stats
}

// codes lists every page.
func (u *user) codes(options ...client.Option) []string {
	u.t.Helper()
	var codes []string
	for cursor := new(string); cursor != nil; {
		page, err := u.List(u.t.Context(), append(options, client.Param("cursor", *cursor))...)
		check(u.t, err)
		for _, link := range page.Links {
			codes = append(codes, link.Code)
		}
		cursor = page.NextCursor
	}
	return codes
}

// lists polls, since on a stalled machine a list answers without the latest changes.
func (u *user) lists(what string, want []string, options ...client.Option) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		if got := u.codes(options...); !slices.Equal(got, want) {
			return fmt.Errorf("%s: got %v, want %v", what, got, want)
		}
		return nil
	})
}

// awaitClicks waits for exactly these totals.
func (u *user) awaitClicks(code string, people, bots uint64) (stats *api.Stats) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		stats = u.stats(code)
		if stats.Clicks != people || stats.BotClicks != bots {
			return fmt.Errorf("%d clicks and %d bot clicks, want %d and %d", stats.Clicks, stats.BotClicks, people, bots)
		}
		return nil
	})
	return stats
}

func (u *user) visit(request rig.Request) *rig.Response {
	u.t.Helper()
	response, err := u.system.Visit(u.t.Context(), request)
	check(u.t, err)
	return response
}

// click visits a link with these header fields, and expects a redirect.
func (u *user) click(code string, header rig.Header) {
	u.t.Helper()
	equal(u.t, "status of a click", u.visit(rig.Request{Target: "/" + code, Header: header}).Status, http.StatusFound)
}

func (u *user) leadsTo(target, location string) {
	u.t.Helper()
	if response := u.visit(rig.Request{Target: target}); response.Status != http.StatusFound || response.Location() != location {
		u.t.Errorf("%s: got %d to %.200q, want 302 to %.200q", target, response.Status, response.Location(), location)
	}
}

func (u *user) visitGets(code string, status int) {
	u.t.Helper()
	equal(u.t, "status of /"+code, u.visit(rig.Request{Target: "/" + url.PathEscape(code)}).Status, status)
}

// send makes an API request as it is written, with the user's key.
func (u *user) send(request rig.Request) *rig.Response {
	u.t.Helper()
	header := rig.Header{"Authorization": "Bearer " + u.Key}
	maps.Copy(header, request.Header)
	request.Header = header
	response, err := rig.Send(u.t.Context(), u.system.APIURL, request)
	check(u.t, err)
	return response
}

// problemIn reads an answer that must be a whole problem document.
func problemIn(response *rig.Response) error {
	problem := new(api.Problem)
	if response.Header.Get("Content-Type") != "application/problem+json" || json.Unmarshal([]byte(response.Body), problem) != nil ||
		problem.Status != response.Status || problem.Title == "" || problem.Type == "" {
		return fmt.Errorf("no problem document, but %d %v %.200s", response.Status, response.Header, response.Body)
	}
	return problem
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%.2000s", err, text)
	}
	return value
}

func jetStream(t *testing.T, conn *nats.Conn) jetstream.JetStream {
	t.Helper()
	js, err := jetstream.New(conn)
	check(t, err)
	return js
}

// awaitErasures is patient, since on ClickHouse an erasure takes a mutation for each partition.
func awaitErasures(t *testing.T, system *rig.System) {
	t.Helper()
	testkit.EventuallyWithin(t, 5*testkit.Patience, func() error { return system.ErasuresDone(t.Context()) })
}
