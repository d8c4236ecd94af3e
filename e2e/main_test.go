package e2e

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"waypost/internal/testing/rig"
)

const (
	baseURL       = "https://s.example"
	countryHeader = "CF-IPCountry"
	somewhere     = "https://example.org/"
)

var (
	program *rig.Program
	// shared serves every test that needs no flags or restarts of its own. Tests keep apart by
	// having their own owners and aliases.
	shared *rig.System
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	program, err = rig.Build(rig.RaceChecked)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Remove()) }()
	shared, err = program.Serve(rig.Options{Args: []string{
		"--base-url", baseURL, "--trusted-proxies", "loopback,192.0.2.0/24", "--country-header", countryHeader,
		"--allow-schemes", "tel", "--outbound-allow", "loopback", "--cors-origins", listedOrigin,
	}})
	if err != nil {
		return err
	}
	if m.Run() != 0 {
		err = fmt.Errorf("the shared system's log:\n%s", shared.Logs())
	}
	return errors.Join(err, shared.Close())
}

// ownSystem starts a system that ends with the test.
func ownSystem(t *testing.T, args ...string) *rig.System {
	t.Helper()
	return systemWith(t, rig.Options{Args: args})
}

func systemWith(t *testing.T, options rig.Options) *rig.System {
	t.Helper()
	system, err := program.Serve(options)
	check(t, err)
	t.Cleanup(func() {
		if err := system.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("the system's log:\n%s", system.Logs())
		}
	})
	return system
}

// ownCluster starts a NATS for roles in processes of their own. All end with the test.
func ownCluster(t *testing.T, options rig.NATSOptions, stores rig.Stores) *rig.Cluster {
	t.Helper()
	nats, err := program.StartNATS(options)
	check(t, err)
	t.Cleanup(func() { check(t, nats.Close()) })
	cluster, err := program.NewCluster(nats, stores)
	check(t, err)
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			for _, member := range cluster.Members {
				t.Logf("the log of %v:\n%s", member.Options.Args[:2], member.Logs())
			}
		}
	})
	return cluster
}
