package access

import (
	"strings"
	"testing"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

func TestWhoMayDoWhat(t *testing.T) {
	const read, write, admin = pb.Scope_SCOPE_READ, pb.Scope_SCOPE_WRITE, pb.Scope_SCOPE_ADMIN
	suspended := &Suspension{Reason: "spam"}
	principals := []struct {
		name string
		Principal
	}{
		{"nobody", Principal{}},
		{"reader", Principal{Owner: "ana", Scope: read}},
		{"writer", Principal{Owner: "ana", Scope: write}},
		{"suspended writer", Principal{Owner: "ana", Scope: write, Suspension: suspended}},
		{"admin", Principal{Owner: "ana", Scope: admin}},
		{"suspended admin", Principal{Owner: "ana", Scope: admin, Suspension: suspended}},
		{"system", System()},
	}
	own, others := Resource{Owner: "ana"}, Resource{Owner: "bo"}
	domainOf := func(owners ...string) Resource { return Resource{Owner: "ana", Domain: &pb.Domain{Owners: owners}} }
	statuses := map[string]int{"yes": 0, "no": 403, "404": 404}
	covered := map[Action]bool{}
	for _, row := range []struct {
		name   string
		action Action
		on     Resource
		want   string // One word for each principal, in the order above.
	}{
		{"read own", Read, own, "no yes yes yes yes yes yes"},
		{"read another's", Read, others, "no no no no yes yes yes"},
		{"export hashes", ExportHashes, own, "no no yes yes yes yes yes"},
		{"export another's hashes", ExportHashes, others, "no no no no yes yes yes"},
		{"create", CreateLink, own, "no no yes no yes no yes"},
		{"create for another", CreateLink, others, "no no no no yes no yes"},
		{"create on an open domain", CreateLink, domainOf(), "no no yes no yes no yes"},
		{"create on a shared domain", CreateLink, domainOf("bo", "ana"), "no no yes no yes no yes"},
		{"create on another's domain", CreateLink, domainOf("bo"), "no no no no yes no yes"},
		{"change own", ChangeLink, own, "no no yes no yes no yes"},
		{"change another's", ChangeLink, others, "no no no no yes no yes"},
		{"report a conversion", ReportConversion, own, "no no yes no yes no yes"},
		{"report another's conversion", ReportConversion, others, "no no no no yes no yes"},
		{"hand over own", HandOver, own, "no no yes no yes no yes"},
		{"hand over to or from another", HandOver, others, "no no no no yes no yes"},
		{"take over on another's domain", HandOver, domainOf("bo"), "no no no no yes no yes"},
		{"make a key", CreateKey, Resource{Owner: "ana", KeyScope: write}, "no no yes no yes no yes"},
		{"make an admin key", CreateKey, Resource{Owner: "ana", KeyScope: admin}, "no no no no yes no yes"},
		{"make another's key", CreateKey, Resource{Owner: "bo", KeyScope: read}, "no no no no yes no yes"},
		{"revoke a key", RevokeKey, Resource{Owner: "ana", KeyScope: write}, "no no yes yes yes yes yes"},
		{"preview a revocation", PreviewRevocation, Resource{}, "no no yes yes yes yes yes"},
		{"choose a default domain", SetOwner, Resource{Owner: "ana"}, "no no yes no yes no yes"},
		{"choose another's default domain", SetOwner, Resource{Owner: "bo"}, "no no no no yes no yes"},
		{"revoke an admin key", RevokeKey, Resource{Owner: "ana", KeyScope: admin}, "no no no no yes yes yes"},
		{"revoke another's key", RevokeKey, Resource{Owner: "bo", KeyScope: admin}, "no no 404 404 yes yes yes"},
		{"share", CreateShare, own, "no no yes no yes no yes"},
		{"share another's", CreateShare, others, "no no no no yes no yes"},
		{"revoke a share", RevokeShare, own, "no no yes yes yes yes yes"},
		{"revoke another's share", RevokeShare, others, "no no no no yes yes yes"},
		{"read as a share", ReadShared, own, "no no no no no no no"},
		{"list webhooks", ListWebhooks, own, "no no yes yes yes yes yes"},
		{"keep a webhook", KeepWebhook, own, "no no yes no yes no yes"},
		{"keep another's webhook", KeepWebhook, others, "no no no no yes no yes"},
		{"keep a webhook for every owner", KeepWebhook, Resource{Owner: "ana", EveryOwner: true}, "no no no no yes no yes"},
		{"delete a webhook", DeleteWebhook, own, "no no yes yes yes yes yes"},
		{"audit", Audit, own, "no no yes yes yes yes yes"},
		{"audit another", Audit, others, "no no no no yes yes yes"},
		{"undo", Undo, own, "no no yes no yes no yes"},
		{"undo for another", Undo, others, "no no no no yes no yes"},
		{"manage people", ManagePeople, own, "no no yes no yes no yes"},
		{"manage another's people", ManagePeople, others, "no no no no yes no yes"},
		{"list people", ListPeople, own, "no no yes yes yes yes yes"},
		{"remove a person", RemovePerson, own, "no no yes yes yes yes yes"},
		{"sign out", EndSession, Resource{}, "no yes yes yes yes yes yes"},
		{"oversee", Oversee, Resource{}, "no no no no yes yes yes"},
		{"administer", Administer, Resource{}, "no no no no yes no yes"},
		{"maintain", Maintain, Resource{}, "no no no no no no yes"},
		{"no action", 0, Resource{}, "no no no no no no no"},
	} {
		covered[row.action] = true
		want := strings.Fields(row.want)
		for i, principal := range principals {
			got := 0
			err := Check(principal.Principal, row.action, row.on)
			if err != nil {
				got = problem.As(err).Status
			}
			if got != statuses[want[i]] {
				t.Errorf("%s, as %s: got %d (%v), want %s", row.name, principal.name, got, err, want[i])
			}
		}
	}
	for action := range rules {
		if !covered[action] {
			t.Errorf("action %d has no row", action)
		}
	}
}
