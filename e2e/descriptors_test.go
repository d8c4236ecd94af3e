//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

const fewDescriptors = 256

// flood opens more connections than the server has file descriptors, and leaves them idle.
func flood(t *testing.T, address string) (closeAll func()) {
	var open []net.Conn
	closeAll = func() {
		for _, conn := range open {
			_ = conn.Close()
		}
	}
	t.Cleanup(closeAll)
	for range fewDescriptors + 20 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(address, "http://"))
		check(t, err)
		open = append(open, conn)
	}
	return closeAll
}

func TestVisitorsCannotTakeTheLastFileDescriptors(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	plain, err := rig.FreeAddress()
	check(t, err)
	encrypted, err := rig.FreeAddress()
	check(t, err)
	authority, _ := startPebble(t, plain.Port, encrypted.Port)
	system := ownSystem(t, append(authority, "--domain", "go.example", "--http-listen", plain.String(), "--https-listen", encrypted.String())...)
	check(t, system.Process.LimitOpenFiles(fewDescriptors))
	// Every probe uses one connection, since a process without descriptors accepts no new one.
	probe := &http.Client{Transport: &http.Transport{}, Timeout: testkit.Patience}
	readiness := func(want int) func() error {
		return func() error {
			response, err := probe.Head(system.OpsURL + "/readyz")
			if err != nil {
				return err
			}
			if response.StatusCode != want {
				err = fmt.Errorf("/readyz answers %d, want %d", response.StatusCode, want)
			}
			return errors.Join(err, response.Body.Close())
		}
	}
	check(t, readiness(http.StatusOK)())

	for _, address := range []string{system.VisitorURL, plain.String(), encrypted.String()} {
		flood(t, address)
	}
	testkit.Eventually(t, func() error {
		if listeners := strings.Count(system.Logs(), "few file descriptors are left"); listeners < 3 {
			return fmt.Errorf("%d of 3 listeners turn visitors away", listeners)
		}
		return nil
	})
	check(t, readiness(http.StatusOK)())
	newUser(t, system).shorten(somewhere)

	endFlood := flood(t, system.APIURL)
	testkit.Eventually(t, readiness(http.StatusServiceUnavailable))
	endFlood()
	testkit.Eventually(t, readiness(http.StatusOK))
}
