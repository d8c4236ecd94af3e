package password

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/problem"

	"golang.org/x/crypto/argon2"
)

func TestHashAndMatch(t *testing.T) {
	// Hashing takes no time on the bubble's clock, so the slots need no rest.
	synctest.Test(t, func(t *testing.T) {
		hasher := New(nil)
		hash, err := hasher.Hash(t.Context(), "ann", "caf\u00e9")
		if err != nil || !IsHash(hash) {
			t.Fatalf("got %q, %v", hash, err)
		}
		if again, _ := hasher.Hash(t.Context(), "ann", "caf\u00e9"); again == hash {
			t.Error("two hashes have the same salt")
		}
		for given, want := range map[string]bool{"caf\u00e9": true, "cafe\u0301": true, "Caf\u00e9": false, "": false} {
			if got, err := hasher.Matches(t.Context(), "ann", hash, given); got != want || err != nil {
				t.Errorf("%+q: got %t, %v", given, got, err)
			}
		}
	})
}

func TestStoredHashesKeepTheirParameters(t *testing.T) {
	key := argon2.IDKey([]byte("sesame"), []byte("0123456789abcdef"), 2, 19456, 1, 32)
	stored := "$argon2id$v=19$m=19456,t=2,p=1$MDEyMzQ1Njc4OWFiY2RlZg$" + encoding.EncodeToString(key)
	if right, err := New(nil).Matches(t.Context(), "ann", stored, "sesame"); !right {
		t.Errorf("the right password was refused: %v", err)
	}
}

func TestOtherHashesMatchNothingAndCostNothing(t *testing.T) {
	valid := prefix + strings.Repeat("A", 22) + "$" + strings.Repeat("A", 43)
	if !IsHash(valid) {
		t.Fatal("a well-formed hash was refused")
	}
	noSlots := &Hasher{}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, hash := range []string{"", prefix, valid + "A", valid[:len(valid)-1] + "!", valid[len(prefix):], strings.Replace(valid, "t=2", "t=9", 1)} {
		if right, err := noSlots.Matches(ended, "ann", hash, ""); IsHash(hash) || right || err != nil {
			t.Errorf("%q: got %t, %v", hash, right, err)
		}
	}
	if right, err := noSlots.Matches(ended, "ann", valid, strings.Repeat("x", 4*MaxBytes+1)); right || err != nil {
		t.Errorf("an overlong password: got %t, %v", right, err)
	}
}

func TestAnOwnerWaitsOnlyBehindItsOwnHashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hasher := New(budget.New(map[string]float64{budget.PasswordHashes.Name: 1}))
		endPause, _ := hasher.turns.Enter(t.Context(), "ann", 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantRefusal := func() {
			_, err := hasher.Hash(ctx, "ann", "a")
			if refusal := problem.As(err); refusal == nil || refusal.Status != http.StatusTooManyRequests {
				t.Errorf("got %v, want a 429", err)
			}
		}
		var waiting sync.WaitGroup
		for range maxWaiting {
			waiting.Go(wantRefusal)
		}
		synctest.Wait()
		wantRefusal()
		if _, err := hasher.Hash(ctx, "bob", "a"); err != nil || ctx.Err() != nil {
			t.Errorf("another owner got %v, with its context at %v", err, ctx.Err())
		}
		waiting.Wait()
		endPause()
		if _, err := hasher.Hash(t.Context(), "ann", "a"); err != nil {
			t.Errorf("with an empty line: %v", err)
		}
	})
}

func TestMemoryIsBoundedAndKnowsAPasswordForItsHashAlone(t *testing.T) {
	memory := NewMemory()
	for i := range 2 * maxRemembered {
		memory.Keep(fmt.Sprint(i), "other")
	}
	memory.Keep("hash", "caf\u00e9")
	for given, want := range map[string]bool{"caf\u00e9": true, "cafe\u0301": true, "other": false, "": false} {
		if right, known := memory.Matches("hash", given); right != want || !known {
			t.Errorf("%+q: right %t, known %t", given, right, known)
		}
	}
	if right, known := memory.Matches("new hash", "caf\u00e9"); right || known || len(memory.macs) != maxRemembered {
		t.Errorf("another hash: right %t, known %t, among %d", right, known, len(memory.macs))
	}
}
