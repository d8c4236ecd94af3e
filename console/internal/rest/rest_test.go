package rest

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"waypost/internal/domain/access"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

func apiWith(t *testing.T, handle func(context.Context) error) *API {
	a := New(Config{Logger: testkit.Logger(t), Admits: func(access.Principal) bool { return true }, Authenticate: func(context.Context, string) (access.Principal, error) {
		return access.Principal{Scope: pb.Scope_SCOPE_READ}, nil
	}})
	Add(a, Route{Pattern: "GET /thing", ID: "thing", Action: access.Read}, func(ctx context.Context, _ access.Principal, _ *struct{}) (*Output[string], error) {
		return &Output[string]{Body: "done"}, handle(ctx)
	})
	return a
}

func TestFailuresKeepTheirCauseFromTheCaller(t *testing.T) {
	for status, handle := range map[int]func(context.Context) error{
		http.StatusInternalServerError: func(context.Context) error { panic("db.internal") },
		http.StatusServiceUnavailable:  func(context.Context) error { return errors.New("db.internal") },
	} {
		request, answer := httptest.NewRequest(http.MethodGet, "/thing", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer key")
		apiWith(t, handle).ServeHTTP(answer, request)
		if answer.Code != status || answer.Header().Get("Content-Type") != problemType || strings.Contains(answer.Body.String(), "db.internal") {
			t.Errorf("got %d %v %s, want a problem with status %d", answer.Code, answer.Header(), answer.Body, status)
		}
	}
}

func TestStopFinishesTheRequestsBegun(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	running, stop := context.WithCancel(t.Context())
	closed := make(chan struct{})
	a := apiWith(t, func(ctx context.Context) error {
		stop()
		<-closed
		return ctx.Err()
	})
	testkit.Run(t, func(context.Context) error { return a.Serve(running, closeReporter{listener, closed}) })

	request, err := http.NewRequest(http.MethodGet, "http://"+listener.Addr().String()+"/thing", nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer key")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), "done") {
		t.Errorf("got %d %s", response.StatusCode, body)
	}
}

type closeReporter struct {
	net.Listener
	closed chan struct{}
}

func (l closeReporter) Close() error {
	close(l.closed)
	return l.Listener.Close()
}
