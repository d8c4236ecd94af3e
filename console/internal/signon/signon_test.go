package signon

import (
	"encoding/json"
	"maps"
	"net/url"
	"strings"
	"testing"

	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

func TestBadFlagsAreNamed(t *testing.T) {
	const issuer = "https://login.example"
	for want, config := range map[string]Config{
		"need --oidc-issuer":     {ClientID: "waypost"},
		"must be an https URL":   {Issuer: "http://login.example", ClientID: "waypost"},
		"needs --oidc-client-id": {Issuer: issuer},
		`"staff=acme:admin"`:     {Issuer: issuer, ClientID: "waypost", Groups: []string{"staff=acme:admin"}},
		`"acme:viewer"`:          {Issuer: issuer, ClientID: "waypost", Groups: []string{"acme:viewer"}},
	} {
		if err := config.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", config, err, want)
		}
	}
}

func TestTheHighestRoleOfAPersonsGroupsCounts(t *testing.T) {
	grants, err := parseGrants([]string{"cn=leads,ou=a:b=acme:manager", "staff=acme:editor", "staff=shop:viewer", "others=bank:viewer"})
	if err != nil {
		t.Fatal(err)
	}
	got := rolesOf([]string{"staff", "cn=leads,ou=a:b"}, grants)
	if want := (map[string]pb.Scope{"acme": pb.Scope_SCOPE_WRITE, "shop": pb.Scope_SCOPE_READ}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyAVerifiedAddressCounts(t *testing.T) {
	for verified, want := range map[string]string{`true`: "a@b", `"true"`: "a@b", `false`: "", `"false"`: "", `null`: "", `1`: "", `[true]`: ""} {
		var said claims
		if err := json.Unmarshal([]byte(`{"email": "a@b", "email_verified": `+verified+`}`), &said); err != nil {
			t.Fatal(err)
		}
		if got := said.verifiedEmail(); got != want {
			t.Errorf("email_verified %s: got %q, want %q", verified, got, want)
		}
	}
}

func TestAnAnswerToAnotherBrowsersSignOnIsRefused(t *testing.T) {
	client, err := New(Config{}, testkit.Logger(t))
	if err != nil {
		t.Fatal(err)
	}
	for kept, answered := range map[string]string{"": "", "mine": "theirs"} {
		_, err := client.Finish(t.Context(), Flow{State: kept}, url.Values{"state": {answered}, "code": {"x"}})
		if err == nil || !strings.Contains(err.Error(), "did not begin in this browser") {
			t.Errorf("state %q for %q: got %v", answered, kept, err)
		}
	}
}
