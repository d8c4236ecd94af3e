package writer

import (
	"net/http"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func suspend(owner string) *pb.Command {
	return &pb.Command{Action: &pb.Command_BlockLink{BlockLink: &pb.Block{Owner: owner, Reason: "spam"}}}
}

func revoke(keyID string) *pb.Command {
	return &pb.Command{Action: &pb.Command_RevokeKey{RevokeKey: &pb.Revocation{KeyId: keyID}}}
}

func use(key *pb.LinkKey) *pb.Command {
	// The actor is spelled out as the last release's edges send it.
	return &pb.Command{Actor: &pb.Actor{KeyName: "waypost", Admin: true}, Action: &pb.Command_UseLink{UseLink: key}}
}

func TestTheWriterBelievesOnlyTheKeysID(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	f.addKey("reader", "ana", pb.Scope_SCOPE_READ)
	f.addKey("revoked", "ana", pb.Scope_SCOPE_WRITE)
	for _, owner := range []string{"ben", "suspended", "erased"} {
		f.addKey(owner, owner, pb.Scope_SCOPE_WRITE)
	}
	f.administer(revoke("revoked"))
	f.administer(suspend("suspended"))
	f.administer(&pb.Command{Action: &pb.Command_Erase{Erase: &pb.Erasure{Owner: "erased"}}})
	anas, _ := f.send(create(nil))
	forAna := create(nil)
	forAna.GetCreateLink().Owner = "ana"
	adminKey := &pb.Command{Action: &pb.Command_CreateKey{CreateKey: &pb.ApiKey{Id: "new", Owner: "ben", Name: "new", Scope: pb.Scope_SCOPE_ADMIN}}}

	for _, c := range []struct {
		name, keyID string
		command     *pb.Command
		want        int
	}{
		{"a read key creates", "reader", create(nil), http.StatusForbidden},
		{"a read key edits", "reader", retitle(anas.GetKey(), nil), http.StatusForbidden},
		{"a read key revokes", "reader", revoke("ana"), http.StatusForbidden},
		{"a revoked key", "revoked", create(nil), http.StatusUnauthorized},
		{"an unknown key", "unknown", create(nil), http.StatusUnauthorized},
		{"no key", "", create(nil), http.StatusUnauthorized},
		{"an erased owner", "erased", create(nil), http.StatusUnauthorized},
		{"a suspended owner creates", "suspended", create(nil), http.StatusForbidden},
		{"a suspended owner revokes", "suspended", revoke("suspended"), http.StatusOK},
		{"another owner's link", "ben", retitle(anas.GetKey(), nil), http.StatusNotFound},
		{"another owner's key", "ben", revoke("ana"), http.StatusNotFound},
		{"a link for another owner", "ben", forAna, http.StatusForbidden},
		{"a write key suspends", "ben", suspend("ana"), http.StatusForbidden},
		{"a write key makes an admin key", "ben", adminKey, http.StatusForbidden},
		{"an admin key takes a use", "root", use(anas.GetKey()), http.StatusForbidden},
	} {
		c.command.Actor = &pb.Actor{KeyId: c.keyID, Owner: "ana", Admin: true}
		if _, status := f.send(c.command); status != c.want {
			t.Errorf("%s: got %d, want %d", c.name, status, c.want)
		}
	}
	f.wantEvents(1)
	if _, status := f.send(use(anas.GetKey())); status != http.StatusOK {
		t.Errorf("an edge takes a use: %d", status)
	}
}

func TestAnEventNamesTheKeysRealOwner(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	f.addKey("ben", "ben", pb.Scope_SCOPE_WRITE) // The writer may not have applied it yet.
	command := create(nil)
	command.Actor = &pb.Actor{KeyId: "ben", Owner: "ana", KeyName: "other", Admin: true}
	event, status := f.send(command)
	if event.GetOwner() != "ben" || !proto.Equal(event.GetActor(), &pb.Actor{KeyId: "ben", Owner: "ben", KeyName: "ben"}) {
		t.Errorf("got %d, %v", status, event)
	}
}

func TestAnUnknownKeyIsNotRefusedWithoutTheControlLog(t *testing.T) {
	f := startWriters(t, testmesh.New(t), 1)
	f.Server.Stop()
	_, err := f.writers[0].principalOf(t.Context(), &pb.Actor{KeyId: "new"})
	if refusal := problem.As(err); refusal == nil || refusal.Status != http.StatusServiceUnavailable {
		t.Errorf("got %v", err)
	}
}
