package yourls

import (
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"waypost/internal/domain/problem"
)

func written(a answer, query string) *httptest.ResponseRecorder {
	form, _ := url.ParseQuery(query)
	w := httptest.NewRecorder()
	a.write(w, form)
	return w
}

func TestEachFormat(t *testing.T) {
	a := answer{status: http.StatusOK, simple: "a&b", fields: object{{"link", object{{"url", "a&b"}, {"clicks", uint64(7)}}}, {"code", ""}}}
	const asXML = xml.Header + "<root><link><url>a&amp;b</url><clicks>7</clicks></link><code></code></root>\n"
	for _, c := range []struct{ query, mediaType, body string }{
		{"format=json", "application/json", `{"link":{"url":"a\u0026b","clicks":7},"code":""}`},
		{"format=xml", "application/xml", asXML},
		{"", "application/xml", asXML},
		{"format=simple", "text/plain", "a&b"},
		{"format=txt", "text/plain", "a&b"},
	} {
		w := written(a, c.query)
		if w.Body.String() != c.body || w.Header().Get("Content-Type") != c.mediaType+"; charset=utf-8" {
			t.Errorf("%q: got %v and %s", c.query, w.Header(), w.Body)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const title = "</title><x a='1'/>]]>&amp;\"\\\r\né🙂"
	a := answer{status: http.StatusOK, fields: object{{"title", title + "\x01"}}}
	var got struct {
		Title string `json:"title" xml:"title"`
	}
	err := json.Unmarshal(written(a, "format=json").Body.Bytes(), &got)
	if err != nil || got.Title != title+"\x01" {
		t.Errorf("JSON: got %q, %v", got.Title, err)
	}
	// XML has no way to write a control character.
	err = xml.Unmarshal(written(a, "format=xml").Body.Bytes(), &got)
	if err != nil || got.Title != title+"\uFFFD" {
		t.Errorf("XML: got %q, %v", got.Title, err)
	}
}

func TestRefusalsTakeYOURLSStatuses(t *testing.T) {
	for ours, want := range map[int]struct {
		status int
		body   string
	}{
		401: {403, `{"message":"no","errorCode":"403","callback":""}`},
		422: {400, `{"message":"no","errorCode":"400"}`},
		429: {429, `{"message":"no","errorCode":"429"}`},
		503: {503, `{"message":"no","errorCode":"503"}`},
	} {
		w := httptest.NewRecorder()
		refuse(w, &http.Request{Form: url.Values{"format": {"json"}}}, problem.New(ours, "", "no"))
		if w.Code != want.status || w.Body.String() != want.body {
			t.Errorf("%d: got %d and %s", ours, w.Code, w.Body)
		}
	}
}
