package password

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/argon2"
)

func TestHashAndMatch(t *testing.T) {
	// Hashing takes no time on the bubble's clock, so the slots need no rest.
	synctest.Test(t, func(t *testing.T) {
		hasher := NewHasher()
		hash, err := hasher.Hash(t.Context(), "caf\u00e9")
		if err != nil || !IsHash(hash) {
			t.Fatalf("got %q, %v", hash, err)
		}
		if again, _ := hasher.Hash(t.Context(), "caf\u00e9"); again == hash {
			t.Error("two hashes have the same salt")
		}
		for given, want := range map[string]bool{"caf\u00e9": true, "cafe\u0301": true, "Caf\u00e9": false, "": false} {
			if got, err := hasher.Matches(t.Context(), hash, given); got != want || err != nil {
				t.Errorf("%+q: got %t, %v", given, got, err)
			}
		}
	})
}

func TestStoredHashesKeepTheirParameters(t *testing.T) {
	key := argon2.IDKey([]byte("sesame"), []byte("0123456789abcdef"), 2, 19456, 1, 32)
	stored := "$argon2id$v=19$m=19456,t=2,p=1$MDEyMzQ1Njc4OWFiY2RlZg$" + encoding.EncodeToString(key)
	if right, err := NewHasher().Matches(t.Context(), stored, "sesame"); !right {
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
		if right, err := noSlots.Matches(ended, hash, ""); IsHash(hash) || right || err != nil {
			t.Errorf("%q: got %t, %v", hash, right, err)
		}
	}
	if right, err := noSlots.Matches(ended, valid, strings.Repeat("x", 4*MaxBytes+1)); right || err != nil {
		t.Errorf("an overlong password: got %t, %v", right, err)
	}
}

func TestTheQueueIsBoundedAndEmptiesWhenCallersLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hasher := &Hasher{slots: make(chan struct{}, 1)}
		hasher.slots <- struct{}{}
		ctx, leave := context.WithCancel(t.Context())
		var waiting sync.WaitGroup
		for range maxWaiting {
			waiting.Go(func() {
				if _, err := hasher.Hash(ctx, "a"); !errors.Is(err, ErrBusy) {
					t.Errorf("a caller who left got %v", err)
				}
			})
		}
		synctest.Wait()
		if _, err := hasher.Hash(t.Context(), "a"); !errors.Is(err, ErrBusy) {
			t.Errorf("with a full queue: %v", err)
		}
		leave()
		waiting.Wait()
		<-hasher.slots
		if _, err := hasher.Hash(t.Context(), "a"); err != nil {
			t.Errorf("with an empty queue: %v", err)
		}
	})
}
