//go:build slow || servers

package regions

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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

// failure is the error of a call whose result does not matter.
func failure[T any](_ T, err error) error { return err }

func differs[T any](what string, got, want T) error {
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("%s: got %+v, want %+v", what, got, want)
	}
	return nil
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// outOfReach is nil for a 503 that names the region.
func outOfReach(err error, region *rig.Region) error {
	if client.Status(err) != http.StatusServiceUnavailable || !strings.Contains(err.Error(), "region "+region.Name) {
		return fmt.Errorf("want a 503 that names %s, got %d: %w", region.Name, client.Status(err), err)
	}
	return nil
}

func succeeds(t *testing.T, command rig.Command) string {
	t.Helper()
	output, err := command.Output()
	check(t, err)
	return output
}

// fails gives the last words of a command that must end with 1.
func fails(t *testing.T, command rig.Command) string {
	t.Helper()
	process, err := command.Run()
	check(t, err)
	if process.ExitCode() != 1 {
		t.Fatalf("%v ended with %d:\n%s", command.Args, process.ExitCode(), process.Output())
	}
	_, lastWords, _ := strings.Cut(process.Stderr(), "waypost: ")
	return lastWords
}

// serve describes a start of the region that the rig does not wait for.
func serve(r *rig.Region) rig.Command {
	return program.ServeCommand(r.DataDir, append(r.Options.Stores.Args(), r.Options.Args...)...)
}

var names atomic.Int64

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, names.Add(1)) }

// owner has a write key that works in its regions, and counts its own clicks.
type owner struct {
	t       *testing.T
	key     *api.CreatedKey
	regions []*rig.Region

	mu     sync.Mutex
	clicks map[string]uint64
}

func newOwner(t *testing.T, regions ...*rig.Region) *owner {
	t.Helper()
	key, err := regions[0].NewOwner(t.Context(), unique("owner"))
	check(t, err)
	o := &owner{t: t, key: key, regions: regions, clicks: map[string]uint64{}}
	o.everywhere(func(r *rig.Region) error { return failure(o.in(r).Me(t.Context())) })
	return o
}

func (o *owner) in(r *rig.Region) *client.Client { return r.Client(o.key.Token) }

// everywhere waits until each region passes the check.
func (o *owner) everywhere(holds func(*rig.Region) error) {
	o.t.Helper()
	for _, r := range o.regions {
		testkit.Eventually(o.t, func() error { return rig.InEach([]*rig.Region{r}, holds) })
	}
}

// create makes a link, with a generated code if the alias is empty.
func (o *owner) create(r *rig.Region, alias string) string {
	o.t.Helper()
	link, err := o.in(r).Shorten(o.t.Context(), api.NewLink{LongURL: somewhere, Alias: alias})
	check(o.t, err)
	return link.Code
}

// replicated makes a link and waits until every region has it, without filling an edge's cache.
func (o *owner) replicated(r *rig.Region, alias string) string {
	o.t.Helper()
	code := o.create(r, alias)
	o.everywhere(func(r *rig.Region) error { return failure(o.in(r).Get(o.t.Context(), code)) })
	return code
}

func (o *owner) move(r *rig.Region, code, to string) error {
	return failure(o.in(r).Edit(o.t.Context(), code, api.Edit{LongURL: &to}))
}

// moves changes a link as a careful client does, who retries a 503, and follows it in every region.
func (o *owner) moves(r *rig.Region, code string) {
	o.t.Helper()
	to, patient := somewhere+unique("moved"), o.in(r)
	patient.RetryFor = 20 * time.Second
	check(o.t, failure(patient.Edit(o.t.Context(), code, api.Edit{LongURL: &to})))
	o.everywhere(func(r *rig.Region) error { return o.leads(r, code, to) })
}

func (o *owner) visit(r *rig.Region, code string, status int, location string) error {
	response, err := r.Visit(o.t.Context(), rig.Request{Target: "/" + code})
	if err != nil {
		return err
	}
	if response.Status == http.StatusFound {
		o.mu.Lock()
		o.clicks[code]++
		o.mu.Unlock()
	}
	return differs(fmt.Sprintf("/%s in %s", code, r.Name), []any{response.Status, response.Location()}, []any{status, location})
}

func (o *owner) leads(r *rig.Region, code, to string) error {
	return o.visit(r, code, http.StatusFound, to)
}

func (o *owner) gets(r *rig.Region, code string, status int) error {
	return o.visit(r, code, status, "")
}

// awaitAgreement waits until every region lists the owner's links alike, with exact totals.
func (o *owner) awaitAgreement() {
	o.t.Helper()
	testkit.Eventually(o.t, func() error { return rig.Agree(o.t.Context(), o.regions, o.key.Owner, o.clicks) })
}

func (o *owner) startTraffic() *rig.Traffic {
	o.t.Helper()
	traffic, err := rig.StartTraffic(o.t.Context(), o.regions, o.key, 40*time.Millisecond, max(500*time.Millisecond, longCut/60))
	check(o.t, err)
	o.t.Cleanup(func() { _ = traffic.Stop() }) // For a test that ends early.
	return traffic
}

// settle checks a stopped traffic: exact totals, honest retries, each write once, identical stores.
func settle(t *testing.T, traffic *rig.Traffic, regions []*rig.Region) {
	t.Helper()
	agreed := func() error { return traffic.Agreed(t.Context()) }
	awaitLinked(t, regions...)
	testkit.Eventually(t, agreed)
	check(t, traffic.Retry(t.Context()))
	testkit.Eventually(t, func() error { return traffic.EachOnce(t.Context()) })
	testkit.Eventually(t, agreed)
	verify(t, regions...)
}

func verify(t *testing.T, regions ...*rig.Region) {
	t.Helper()
	testkit.Eventually(t, func() error { return rig.InEach(regions, (*rig.Region).Verify) })
}
