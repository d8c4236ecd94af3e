package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// yourls makes a call by GET and by POST, and checks that each answer has the status and the parts.
func (u *user) yourls(key, query string, status int, parts ...string) {
	u.t.Helper()
	form := query + "&format=json&signature=" + key
	for _, request := range []rig.Request{
		{Target: "/yourls-api.php?" + form},
		{Method: http.MethodPost, Target: "/yourls-api.php", Body: form},
	} {
		// send adds the user's own key as a header, which must not stand in for the signature.
		response := u.send(request)
		equal(u.t, "the status of "+query, response.Status, status)
		contains(u.t, response.Body, parts...)
	}
}

func TestYOURLSKeysHaveTheirOwnPermissions(t *testing.T) {
	ana := begin(t)
	ben, ctx, code := newUser(t, shared), t.Context(), unique("yourls")
	shorten := "action=shorturl&url=https://example.org/y&keyword=" + code
	maker, err := ana.CreateKey(ctx, api.NewKey{Name: "plugin", Scope: "links"})
	check(t, err)
	reader, err := ana.CreateKey(ctx, api.NewKey{Name: "reader", Scope: "read"})
	check(t, err)

	ana.yourls(reader.Token, shorten, 403, `"errorCode":"403"`, "scope")
	made := ana.send(rig.Request{Target: "/yourls-api.php?format=simple&signature=" + maker.Token + "&" + shorten})
	equal(t, "the plain answer", made.Body, ana.get(code).ShortURL)
	history, err := ana.History(ctx, code)
	check(t, err)
	equal(t, "the key in the history", history.Events[0].By.Key, "plugin")
	ana.click(code, nil)
	ana.awaitClicks("", 1, 0)
	ana.yourls(reader.Token, "action=url-stats&shorturl="+made.Body, 200, `"clicks":1`)
	ana.yourls(reader.Token, "action=stats&limit=5", 200, made.Body, `"total_links":1,"total_clicks":1`)
	ana.yourls(maker.Token, shorten, 400, `"error:url"`, made.Body, `"clicks":1`)

	ben.yourls(ben.Key, "action=expand&shorturl="+code, 404, "not found")
	ben.yourls(ben.Key, "action=url-stats&shorturl="+made.Body, 404, "not found")
	ben.yourls(ben.Key, "action=stats&limit=5", 200, `{"stats":{"total_links":0,"total_clicks":0}`)
	ben.yourls(ben.Key, shorten, 400, `"error:keyword"`, `"statusCode":"400"}`)

	check(t, ana.Delete(ctx, code))
	ana.yourls(reader.Token, "action=expand&shorturl="+code, 404, "not found")
	ana.yourls(reader.Token, "action=db-stats", 200, `"total_links":0`)
	check(t, ana.RevokeKey(ctx, reader.ID))
	ana.yourls(reader.Token, "action=version", 403, `"errorCode":"403"`)
	ana.yourls(reader.Token, "title=%zz", 400, "form")

	metrics, err := shared.Metrics(ctx)
	check(t, err)
	recorded := shared.Logs() + fmt.Sprint(metrics)
	contains(t, recorded, "GET /yourls-api.php")
	for _, key := range []string{maker.Token, reader.Token, ben.Key} {
		equal(t, "a key is in the log or the metrics", strings.Contains(recorded, key), false)
	}
}

func TestYOURLSErrorsNameTheirCause(t *testing.T) {
	ana := begin(t)
	const shorten = "action=shorturl&url=https://example.org/"
	ana.yourls("", "action=version", 403, "signature is missing")
	ana.yourls("", "action=version&username=ana&password=secret", 403, "username and password are not supported")
	ana.yourls("0123abcd", "action=version&timestamp=1800000000", 403, "timed signature")
	ana.yourls(ana.Key, "action=delete", 400, "action must be")
	ana.yourls(ana.Key, "action=version&db=1", 400, "db_version")
	ana.yourls(ana.Key, "action=shorturl", 400, `"error:nourl"`, `"url is empty"`)
	ana.yourls(ana.Key, shorten+"&format=jsonp&callback=f", 400, "jsonp is not supported")
	ana.yourls(ana.Key, shorten+"&keyword=a+b", 400, `"error:keyword"`, "character")
	ana.yourls(ana.Key, shorten+"&title=%FF", 400, "title is not valid UTF-8")
	ana.yourls(ana.Key, "action=db-stats", 200, `"total_links":0`)

	link := ana.create(api.NewLink{LongURL: somewhere})
	ana.yourls(ana.Key, "action=shorturl&url="+link.ShortURL, 400, `"error:noloop"`)
	for _, unknown := range []string{"", "https://other.example/" + link.Code, link.ShortURL + "%25FF"} {
		ana.yourls(ana.Key, "action=expand&shorturl="+unknown, 404, "not found")
	}
	share, err := ana.ShareLink(t.Context(), link.Code, api.NewShare{})
	check(t, err)
	_, shareToken, _ := strings.Cut(share.URL, "#")
	ana.yourls(shareToken, "action=expand&shorturl="+link.Code, 403, "share")
}
