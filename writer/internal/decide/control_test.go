package decide

import (
	"slices"
	"testing"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	pb "waypost/proto"
)

type ownerWith struct {
	Accounts
	keys []control.Key
}

func (ownerWith) HasOwner(string) bool           { return true }
func (ownerWith) Key(string) (control.Key, bool) { return control.Key{}, false }
func (o ownerWith) Keys(string) []control.Key    { return slices.Clone(o.keys) }

func TestRevokedKeysMakeRoom(t *testing.T) {
	state, key := ownerWith{keys: make([]control.Key, maxLiveKeys)}, &pb.ApiKey{Name: "ci", Scope: pb.Scope_SCOPE_READ}
	c := Context{Principal: access.Principal{Scope: pb.Scope_SCOPE_WRITE}}
	if c.checkNewKey(state, key) == nil {
		t.Fatal("a key past the limit was accepted")
	}
	state.keys[0].RevokedAt = time.Now()
	if err := c.checkNewKey(state, key); err != nil {
		t.Fatal(err)
	}
}
