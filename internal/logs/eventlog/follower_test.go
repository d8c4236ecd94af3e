package eventlog_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
)

var errBad, errMismatch = errors.New("bad event"), errors.New("mismatch")

// Each log ends with an unreadable event, so that Run returns.
func TestAFollowerResumesChecksItsPlaceAndStopsAtAnUnreadableEvent(t *testing.T) {
	origin := testmesh.New(t).Local
	for i, text := range []string{"a", "b", "c", "bad", "d"} {
		if _, err := eventlog.AppendControl(t.Context(), origin, uint64(i), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	placeOf := func(sequence uint64, text string) eventlog.Place {
		return eventlog.Message{Sequence: sequence, Data: []byte(text)}.Place()
	}
	for name, c := range map[string]struct {
		stored            eventlog.Place
		rewinds, failOnce bool
		want              []string
		wantErr           error
	}{
		"from the start":          {want: []string{"a", "b", "c"}, wantErr: errBad},
		"from a place":            {stored: placeOf(1, "a"), want: []string{"b", "c"}, wantErr: errBad},
		"after a failed write":    {failOnce: true, want: []string{"a", "b", "c"}, wantErr: errBad},
		"another log":             {stored: placeOf(1, "x"), wantErr: errMismatch},
		"a longer log":            {stored: placeOf(9, "x"), wantErr: errMismatch},
		"another log, to rewind":  {stored: placeOf(1, "x"), rewinds: true, want: []string{"a", "b", "c"}, wantErr: errBad},
		"a longer log, to rewind": {stored: placeOf(9, "x"), rewinds: true, want: []string{"a", "b", "c"}, wantErr: errBad},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			follower := eventlog.Follower[string]{
				Cursor: eventlog.NewCursor(origin, eventlog.Control), Logger: testkit.Logger(t), Mismatch: errMismatch,
				Stored: func(context.Context) (eventlog.Place, error) { return c.stored, nil },
				Decode: func(message eventlog.Message) (string, error) {
					if string(message.Data) == "bad" {
						return "", errBad
					}
					return string(message.Data), nil
				},
				Apply: func(_ context.Context, entries []eventlog.Entry[string]) error {
					if c.failOnce {
						c.failOnce = false
						return errors.New("the store is away")
					}
					for _, entry := range entries {
						got = append(got, entry.Event)
						c.stored = entry.Place()
					}
					return nil
				},
			}
			if c.rewinds {
				follower.Rewind = func(context.Context) error {
					c.stored = eventlog.Place{}
					return nil
				}
			}
			ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
			defer cancel()
			err := follower.Run(ctx)
			if !errors.Is(err, c.wantErr) || !slices.Equal(got, c.want) {
				t.Errorf("applied %q and stopped with %v", got, err)
			}
			if at := follower.Cursor.Sequence(); len(c.want) > 0 && at != 3 {
				t.Errorf("the cursor is at %d, want 3", at)
			}
		})
	}
}
