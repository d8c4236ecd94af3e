//go:build servers && unix

package redistier

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func startRedis(t *testing.T) (*Tier, *exec.Cmd) {
	address, err := rig.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	server := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", fmt.Sprint(address.Port), "--save", "", "--requirepass", "hunter2")
	if err := server.Start(); err != nil {
		t.Fatalf("%v; on Debian or Ubuntu: apt-get install redis-server", err)
	}
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	tier, err := New("redis://:hunter2@"+address.String(), "test", testkit.Logger(t), nil)
	if err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, tier.Run)
	return tier, server
}

func awaitValue(t *testing.T, tier *Tier, key string, hot bool) {
	t.Helper()
	testkit.Eventually(t, func() error {
		tier.Set(key, []byte(key), hot)
		if string(tier.Get(t.Context(), key, hot)) != key {
			return errors.New("no value")
		}
		return nil
	})
}

func TestAHotKeyHasCopiesThatExpireApart(t *testing.T) {
	tier, _ := startRedis(t)
	awaitValue(t, tier, "plain", false)
	awaitValue(t, tier, "hot", false)
	testkit.Eventually(t, func() error {
		tier.Get(t.Context(), "hot", true) // It has turned hot since it was stored.
		keys, err := tier.client.Keys(t.Context(), "*").Result()
		lives := map[int64]bool{}
		for _, key := range keys {
			left := tier.client.PTTL(t.Context(), key).Val()
			if lives[left.Milliseconds()/100] = true; left <= 0 || left > life {
				return fmt.Errorf("%s lives for %s", key, left)
			}
		}
		if len(keys) != 1+hotCopies || len(lives) < 3 {
			return errors.Join(fmt.Errorf("keys %v, lives %v", keys, lives), err)
		}
		return nil
	})
}

func TestAStalledServerCostsOneLookupAndComesBack(t *testing.T) {
	tier, server := startRedis(t)
	awaitValue(t, tier, "a", false)
	if err := server.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	failed := testutil.ToFloat64(tier.reads.WithLabelValues("failed"))
	for range 1000 {
		tier.Get(t.Context(), "a", false)
	}
	if waited := testutil.ToFloat64(tier.reads.WithLabelValues("failed")) - failed; waited > 2 {
		t.Errorf("%v lookups waited for it", waited)
	}
	if err := server.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	awaitValue(t, tier, "b", false)
}

func TestABadURLIsNotQuoted(t *testing.T) {
	if _, err := New("redis://u:hunter2%@host", "", nil, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}
