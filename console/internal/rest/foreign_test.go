package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

func TestForeignRouteIsAdmittedLikeOurOwnAndWordsItsRefusals(t *testing.T) {
	var log bytes.Buffer
	a := New(Config{
		Logger: slog.New(slog.NewTextHandler(&log, nil)),
		Admits: func(who access.Principal) bool { return who.KeyID != "secret-revoked" },
		Authenticate: func(_ context.Context, token string) (access.Principal, error) {
			if !strings.HasPrefix(token, "secret") {
				return access.Principal{}, problem.New(http.StatusUnauthorized, "", "no such key")
			}
			return access.Principal{Owner: "ann", KeyID: token, Scope: pb.Scope_SCOPE_READ}, nil
		},
	})
	a.AddForeign(Foreign{
		Pattern: "/other", Body: FormBody,
		Identify: func(r *http.Request) (string, access.Action, error) {
			if r.Form.Get("do") == "create" {
				return r.Form.Get("key"), access.CreateLink, nil
			}
			return r.Form.Get("key"), access.Read, nil
		},
		Serve: func(w http.ResponseWriter, r *http.Request, who access.Principal) error {
			switch r.Form.Get("do") {
			case "panic":
				panic("db.internal")
			case "fail":
				return errors.New("db.internal")
			case "wait":
				<-r.Context().Done()
				return r.Context().Err()
			}
			fmt.Fprint(w, who.Owner)
			return nil
		},
		Refuse: func(w http.ResponseWriter, _ *http.Request, cause *problem.Error) {
			fmt.Fprint(w, "refused ", cause.Status)
		},
	})
	for _, test := range []struct{ query, kind, body, want string }{
		{query: "key=secret", want: "ann"},
		{body: "key=secret", want: "ann"},
		{kind: "multipart/form-data; boundary=b", body: "--b\r\nContent-Disposition: form-data; name=key\r\n\r\nsecret\r\n--b--\r\n", want: "ann"},
		{query: "key=wrong", want: "refused 401"},
		{query: "key=secret&do=create", want: "refused 403"},
		{query: "key=secret&do=panic", want: "refused 500"},
		{query: "key=secret&do=fail", want: "refused 503"},
		{query: "key=secret-revoked&do=wait", want: "refused 401"},
		{query: "key=secret&a=%zz", want: "refused 400"},
		{query: "key=secret", body: strings.Repeat("a", maxFormBytes+1), want: "refused 413"},
		{query: "key=secret&a=" + strings.Repeat("a", maxHeadBytes), want: "refused 431"},
	} {
		request, answer := httptest.NewRequest(http.MethodPost, "/other?"+test.query, strings.NewReader(test.body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", test.kind)
		a.ServeHTTP(answer, request)
		if got := answer.Body.String(); got != test.want {
			t.Errorf("%.40s with the body %.40q: got %q, want %q", test.query, test.body, got, test.want)
		}
	}
	if log.Len() == 0 || strings.Contains(log.String(), "secret") {
		t.Errorf("the log must tell of the failures, and hold no key: %s", &log)
	}
}
