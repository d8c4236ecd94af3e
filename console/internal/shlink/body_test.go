package shlink

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"waypost/internal/domain/problem"
)

func post(body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	switch {
	case strings.HasPrefix(body, "--b"):
		r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	case strings.Contains(body, "="):
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return r
}

func multipartOf(fields ...string) string {
	var body strings.Builder
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		body.WriteString("--b\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value + "\r\n")
	}
	return body.String() + "--b--\r\n"
}

func TestEachFormOfABodyMeansTheSame(t *testing.T) {
	want := editBody{Tags: []string{"a", "b"}, MaxVisits: new(count(5)), ForwardQuery: new(boolean(false)), Crawlable: true}
	for _, body := range []string{
		`{"tags": ["a", "b"], "maxVisits": 5, "forwardQuery": false, "crawlable": true}`,
		` {"tags": ["a", "b"], "maxVisits": "5", "forwardQuery": "false", "crawlable": 1}`,
		"tags[10]=b&tags[2]=a&maxVisits=5&forwardQuery=0&crawlable=True",
		multipartOf("tags[]=a", "tags[]=b", "maxVisits=5", "forwardQuery=", "crawlable=1"),
	} {
		got, err := readBody[editBody](post(body))
		if err != nil || !reflect.DeepEqual(got.Value, want) {
			t.Errorf("%q: got %+v, %v", body, got.Value, err)
		}
	}
}

func TestAFaultyBodyIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ body, kind, detail string }{
		{"a title", "malformed-request-body", "not valid JSON"},
		{`{"title": `, "malformed-request-body", "not valid JSON"},
		{"title=%zz", "malformed-request-body", "form"},
		{"title=%ff", "malformed-request-body", "UTF-8"},
		{"--b\r\ntitle=a", "malformed-request-body", "form"},
		{"title=a&title=b", "invalid-data", "title must be a string"},
		{"tags=a&tags[]=b", "invalid-data", "with and without []"},
		{"colour=red", "invalid-data", "not a known field"},
		{"maxVisits=-1", "invalid-data", "maxVisits must be a whole number"},
		{"forwardQuery=maybe", "invalid-data", "forwardQuery must be true or false"},
	} {
		r := post(c.body)
		_, err := readBody[editBody](r)
		if problem.As(err) == nil {
			t.Errorf("%q: got %v", c.body, err)
			continue
		}
		if got := failureOf(r, problem.As(err)); got.kind != c.kind || !strings.Contains(got.detail, c.detail) {
			t.Errorf("%q: got %s, %q", c.body, got.kind, got.detail)
		}
	}
}

func TestMessagesUseShlinksNamesOutsideQuotations(t *testing.T) {
	got := withShlinkNames(`long_url has "a\" max_clicks" before expires_at, see code_style`)
	if want := `longUrl has "a\" max_clicks" before validUntil, see code_style`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
