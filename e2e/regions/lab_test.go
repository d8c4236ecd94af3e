//go:build slow || servers

package regions

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// labPorts gives the four ports of each of three regions.
func labPorts(base int) (addresses []string) {
	for i := range 12 {
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", base+10*(i/4)+i%4))
	}
	return addresses
}

func allFree(addresses []string) error {
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		_ = listener.Close()
	}
	return nil
}

func theLab(t *testing.T) {
	var base int
	testkit.Eventually(t, func() error {
		address, err := rig.FreeAddress()
		check(t, err)
		base = address.Port
		return allFree(labPorts(base))
	})
	ctx, dir, ports := t.Context(), t.TempDir(), labPorts(base)
	lab := func(args ...string) rig.Command {
		return program.Command(append([]string{"lab", "--data", dir}, args...)...)
	}
	up, err := lab(append([]string{"up", "--regions", "eu,us,ap", "--base-port", fmt.Sprint(base)}, labStores(t, "eu", "us", "ap")...)...).Start()
	check(t, err)
	t.Cleanup(up.Kill)
	printed, err := up.AwaitOutput(regexp.MustCompile(`export WAYPOST_KEY=(\S+)\n`))
	check(t, err)
	eu, ap := client.New("http://"+ports[1], printed[1]), client.New("http://"+ports[9], printed[1])
	link, err := eu.Shorten(ctx, api.NewLink{LongURL: somewhere})
	check(t, err)
	redirects := func() {
		t.Helper()
		response, err := rig.Send(ctx, "http://"+ports[8], rig.Request{Target: "/" + link.Code})
		check(t, err)
		check(t, differs("status in ap", response.Status, http.StatusFound))
	}
	edit := func() error { return failure(ap.Edit(ctx, link.Code, api.Edit{Title: new(unique("title"))})) }
	redirects()

	for _, cut := range [][]string{{"cut", "ap", "--silent"}, {"cut", "ap"}} {
		testkit.Eventually(t, edit)
		succeeds(t, lab(cut...))
		check(t, differs("status of an edit in a cut", client.Status(edit()), http.StatusServiceUnavailable))
		succeeds(t, lab("heal"))
	}
	succeeds(t, lab("restart", "ap"))
	redirects()
	testkit.Eventually(t, edit)
	contains(t, fails(t, lab("cut", "mars")), "the lab has eu, us, ap")
	contains(t, fails(t, lab("up", "--base-port", fmt.Sprint(base))), "already running")

	check(t, errors.Join(up.Interrupt(), up.Wait(time.Minute)))
	if up.ExitCode() != 0 {
		t.Errorf("the lab ended with %d:\n%s", up.ExitCode(), up.Output())
	}
	check(t, allFree(ports))
	contains(t, fails(t, lab("heal")), "no lab is running")
}
