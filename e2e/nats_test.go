//go:build slow

package e2e

import (
	"slices"
	"strings"
	"testing"

	"waypost/internal/testing/rig"
)

func TestAnExternalNATSWithAPasswordAndTLS(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t, rig.NATSOptions{Secure: true}, rig.Stores{})
	members, err := cluster.Start([]string{"edge,writer,projector,analytics,console"})
	check(t, err)
	ana := newUser(t, members[0])
	link := ana.several(1)[0]
	check(t, redirects(t, members[0], link))
	ana.reachesTotal(link.Code, 1)

	// The login is written only with a server that is down.
	down, err := rig.FreeAddress()
	check(t, err)
	for i, arg := range members[0].Options.Args {
		members[0].Options.Args[i] = strings.Replace(arg, "@", "@"+down.String()+",", 1)
	}
	check(t, members[0].Restart())

	const wrong = "not-the-password"
	args := slices.Clone(members[0].Options.Args)
	for i := range args {
		args[i] = strings.Replace(args[i], cluster.NATS.Password, wrong, 1)
	}
	process, err := program.ServeCommand(t.TempDir(), args...).Run()
	check(t, err)
	equal(t, "exit code with a wrong password", process.ExitCode(), 1)
	contains(t, strings.ToLower(process.Stderr()), "nats", "authorization")
	if strings.Contains(process.Output(), wrong) {
		t.Error("the password was printed")
	}
}
