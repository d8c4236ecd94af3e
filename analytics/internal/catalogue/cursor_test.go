package catalogue

import (
	"testing"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/problem"
)

func FuzzCursor(f *testing.F) {
	f.Add(encodeCursor(store.Newest, store.Mark{Value: -7, Code: "menü 2"}))
	f.Add(encodeCursor(store.Oldest, store.Mark{}))
	f.Add("not a cursor")
	f.Fuzz(func(t *testing.T, cursor string) {
		mark, err := decodeCursor(cursor, store.Newest)
		if err != nil {
			if refusal := problem.As(err); refusal == nil || refusal.Field != "cursor" {
				t.Fatalf("%v does not name the cursor", err)
			}
			return
		}
		if (mark == nil) != (cursor == "") {
			t.Fatalf("%q gives %v", cursor, mark)
		}
		if mark != nil {
			if again, err := decodeCursor(encodeCursor(store.Newest, *mark), store.Newest); err != nil || *again != *mark {
				t.Fatalf("%v came back as %v, %v", mark, again, err)
			}
		}
	})
}
