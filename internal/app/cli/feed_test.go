package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"waypost/internal/domain/api"
)

func feedPage(next string, more bool, ids ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		events := []map[string]string{}
		for _, id := range ids {
			events = append(events, map[string]string{"id": id})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"events": events, "next_cursor": next, "more": more})
	}
}

func refuseWith(problem api.Problem) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(problem.Status)
		_ = json.NewEncoder(w).Encode(problem)
	}
}

// feedTrial runs `waypost feed` against a server that answers by cursor.
type feedTrial struct {
	t                  *testing.T
	server, cursorFile string
	notes              strings.Builder
}

func newFeedTrial(t *testing.T, byCursor map[string]http.HandlerFunc) *feedTrial {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := byCursor[r.URL.Query().Get("cursor")]
		if !known {
			answer = refuseWith(api.Problem{Status: http.StatusUnprocessableEntity, Field: "cursor", Detail: "no such cursor"})
		}
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	return &feedTrial{t: t, server: server.URL, cursorFile: filepath.Join(t.TempDir(), "cursor")}
}

func (f *feedTrial) run(ctx context.Context, out io.Writer, args ...string) error {
	cmd := feedCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(out)
	cmd.SetErr(&f.notes)
	cmd.SetArgs(append([]string{"--server", f.server, "--key", "k", "--cursor-file", f.cursorFile}, args...))
	return cmd.ExecuteContext(ctx)
}

func (f *feedTrial) write(path, text string) {
	f.t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f *feedTrial) holds(path, want string) {
	f.t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		f.t.Errorf("%s holds %q (%v), want %q", filepath.Base(path), got, err, want)
	}
}

// failsOnce refuses the write that holds a text, and takes those after it.
type failsOnce string

func (text failsOnce) Write(data []byte) (int, error) {
	if strings.Contains(string(data), string(text)) {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

func TestTheFeedsCursorStaysBeforeAnEventThatWasNotWritten(t *testing.T) {
	trial := newFeedTrial(t, map[string]http.HandlerFunc{
		"": feedPage("A", true, "first"), "A": feedPage("B", true), "B": feedPage("C", false, "second", "third"),
	})
	if err := trial.run(t.Context(), failsOnce("second")); err == nil {
		t.Error("a failed write was not reported")
	}
	trial.holds(trial.cursorFile, "B\n")
}

func TestACursorFileCanComeFromAnEditor(t *testing.T) {
	trial := newFeedTrial(t, map[string]http.HandlerFunc{"": feedPage("start", false), "A": feedPage("B", false)})
	for saved, next := range map[string]string{"A": "B\n", "\ufeffA \r\n\r\n": "B\n", "\xff\xfeA\x00\r\x00\n\x00": "B\n", "\n": "start\n"} {
		trial.write(trial.cursorFile, saved)
		if err := trial.run(t.Context(), io.Discard); err != nil {
			t.Errorf("%q: %v", saved, err)
		}
		trial.holds(trial.cursorFile, next)
	}
	for _, saved := range []string{"another", "A\nB\n"} {
		trial.write(trial.cursorFile, saved)
		if err := trial.run(t.Context(), io.Discard); !strings.Contains(fmt.Sprint(err), trial.cursorFile+" holds no cursor") {
			t.Errorf("%q: got %v", saved, err)
		}
		trial.holds(trial.cursorFile, saved)
	}
}

func TestTheFeedRefusesFilesThatItCannotKeep(t *testing.T) {
	trial := newFeedTrial(t, nil)
	for path, cause := range map[string]string{
		t.TempDir(): "plain file", trial.cursorFile: "two files", filepath.Join(t.TempDir(), "absent", "file"): "--as-of-file",
	} {
		if err := trial.run(t.Context(), io.Discard, "--as-of-file", path); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: got %v, want %q", path, err, cause)
		}
	}
}

func TestTheFeedEndsALineThatACrashHasCut(t *testing.T) {
	trial := newFeedTrial(t, map[string]http.HandlerFunc{"": feedPage("A", false, "1"), "A": feedPage("B", false, "2")})
	path := filepath.Join(t.TempDir(), "events")
	trial.write(path, `{"i`)
	events, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(trial.run(t.Context(), events), trial.run(t.Context(), events), events.Close()); err != nil {
		t.Fatal(err)
	}
	trial.holds(path, "{\"i\n{\"id\":\"1\"}\n{\"id\":\"2\"}\n")
}

func TestFollowingOutlastsAnOutageButNotARefusal(t *testing.T) {
	var calls atomic.Int32
	trial := newFeedTrial(t, map[string]http.HandlerFunc{
		"": func(w http.ResponseWriter, r *http.Request) {
			switch calls.Add(1) {
			case 1, 2:
				w.Header().Set("Retry-After", "3600") // More than the client waits by itself.
				w.WriteHeader(map[int32]int{1: http.StatusServiceUnavailable, 2: http.StatusTooManyRequests}[calls.Load()])
			case 3:
				w.Header().Set("Content-Length", "100") // The answer is cut off.
			default:
				feedPage("A", true, "1")(w, r)
			}
		},
		"A": refuseWith(api.Problem{Status: http.StatusUnauthorized, Detail: "revoked"}),
	})
	if err := trial.run(t.Context(), io.Discard, "--follow"); !strings.Contains(fmt.Sprint(err), "does not accept this API key") {
		t.Errorf("got %v", err)
	}
	trial.holds(trial.cursorFile, "A\n")
	if notes := trial.notes.String(); strings.Count(notes, "Will keep trying") != 1 {
		t.Errorf("an outage should be noted once:\n%s", notes)
	}
}

func TestAnInterruptedFeedFailsUnlessItFollows(t *testing.T) {
	trial := newFeedTrial(t, nil)
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if once, following := trial.run(ctx, io.Discard), trial.run(ctx, io.Discard, "--follow"); once == nil || following != nil {
		t.Errorf("got %v, and with --follow %v", once, following)
	}
}
