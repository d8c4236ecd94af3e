package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func TestCodeStyles(t *testing.T) {
	u := begin(t)
	for style, length := range map[string]int{"snowflake": 11, "short": 7, "random": 17} {
		codes := make([]string, 8)
		atOnce(len(codes), func(i int) { codes[i] = u.create(api.NewLink{LongURL: somewhere, CodeStyle: style}).Code })
		slices.Sort(codes)
		if len(slices.Compact(codes)) != 8 || len(codes[0]) != length || codes[0][:3] == codes[7][:3] {
			t.Errorf("%s gave %v", style, codes)
		}
		u.leadsTo("/"+codes[0], somewhere)
	}
	refused(t, failure(u.Shorten(t.Context(), api.NewLink{LongURL: somewhere, CodeStyle: "tiny"})), 422, "code_style", "snowflake, short or random")
}

func TestReuse(t *testing.T) {
	u := begin(t)
	reuse := func(by *user, link api.NewLink) string {
		link.Reuse = true
		return by.create(link).Code
	}
	doc := api.NewLink{LongURL: somewhere + "Doc", TTLDays: new(int64(7))}
	codes := make([]string, 12)
	atOnce(len(codes), func(i int) { codes[i] = reuse(u, doc) })
	u.lists("after 12 at once", slices.Compact(codes))
	equal(t, "status of a reuse", u.send(rig.Request{
		Method: http.MethodPost, Target: "/v1/shorten", Body: `{"long_url": "example.org/Doc", "ttl_days": 7, "reuse": true}`,
	}).Status, http.StatusOK)

	all := []string{
		codes[0], reuse(u, api.NewLink{LongURL: somewhere + "doc", TTLDays: doc.TTLDays}), reuse(u, api.NewLink{LongURL: doc.LongURL}),
		reuse(newUser(t, shared), doc),
	}
	u.edit(codes[0], api.Edit{LongURL: new(somewhere + "moved")})
	all = append(all, reuse(u, doc))
	equal(t, "the link after the edited one", reuse(u, doc), all[4])
	slices.Sort(all)
	equal(t, "distinct links", len(slices.Compact(all)), 5)
}

func TestExtraCodesShareTheLink(t *testing.T) {
	u := begin(t)
	code, extra := u.shorten(somewhere), unique("extra")
	check(t, failure(u.AddCode(t.Context(), code, api.NewCode{Alias: extra})))
	refused(t, failure(newUser(t, shared).AddCode(t.Context(), code, api.NewCode{Alias: unique("stolen")})), 404, "", "no link")
	u.leadsTo("/"+extra, somewhere)
	equal(t, "the edited link", u.edit(extra, api.Edit{LongURL: new(somewhere + "new")}).Code, code)
	u.leadsTo("/"+strings.ToUpper(extra), somewhere+"new")
	u.leadsTo("/"+code, somewhere+"new")
	u.awaitClicks(extra, 3, 0)
	u.lists("links", []string{code})
	listed, err := u.Codes(t.Context(), extra)
	check(t, err)
	equal(t, "codes", listed.Codes, []api.Code{{ShortURL: baseURL + "/" + code, Code: code, Domain: "s.example"}, {ShortURL: baseURL + "/" + extra, Code: extra, Domain: "s.example"}})

	check(t, failure(shared.Admin().Block(t.Context(), code, "test")))
	u.visitGets(extra, http.StatusGone)
	check(t, shared.Admin().Unblock(t.Context(), extra))
	check(t, u.Delete(t.Context(), extra))
	u.visitGets(extra, http.StatusGone)
	u.visitGets(code, http.StatusFound)
}

func TestAddingACodeCanBeRetriedAfterItsLinkIsDeleted(t *testing.T) {
	u := begin(t)
	code, extra := u.shorten(somewhere), api.NewCode{Alias: unique("extra")}
	check(t, failure(u.AddCode(t.Context(), code, extra, client.IdempotencyKey("once"))))
	check(t, u.Delete(t.Context(), code))
	check(t, failure(u.AddCode(t.Context(), code, extra, client.IdempotencyKey("once"))))
	refused(t, failure(u.AddCode(t.Context(), code, api.NewCode{Alias: unique("late")})), http.StatusGone, "", "is deleted")
}
