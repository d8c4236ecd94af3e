package erasure

import (
	"slices"
	"testing"

	"waypost/internal/logs/eventlog"
)

func TestAStoreRepeatsOnlyTheErasuresAfterItsPlace(t *testing.T) {
	list := Due{{ID: "a"}, {ID: "b"}, {ID: "c"}}
	for name, c := range map[string]struct {
		place eventlog.Place
		want  Due
	}{
		"a new store":      {eventlog.Place{}, list},
		"behind":           {list[:1].End(), list[1:]},
		"up to date":       {list.End(), nil},
		"another order":    {Due{{ID: "b"}}.End(), list},
		"before a restore": {append(slices.Clone(list), list[0]).End(), list},
	} {
		if got := list.After(c.place); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
