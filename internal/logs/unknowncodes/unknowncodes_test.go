package unknowncodes

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"waypost/internal/domain/link"
	"waypost/internal/testing/testkit/testmesh"
)

func everyDomain(string) bool { return true }

func TestEdgesAndDaysAddUp(t *testing.T) {
	m := testmesh.New(t).Mesh
	if sum, missing := Read(t.Context(), m.Origins, 1, 3, everyDomain); len(sum)+len(missing) > 0 {
		t.Errorf("before any save: %v, without %v", sum, missing)
	}
	typo, scanned, elsewhere := link.Key{Code: "typo"}, link.Key{Code: "admin"}, link.Key{Domain: "b.example", Code: "typo"}
	save := func(day Day, change Change) {
		if _, err := Save(t.Context(), m, day, change); err != nil {
			t.Error(err)
		}
	}
	save(1, Change{Added: Counts{typo: {Visits: 100}}})
	save(2, Change{Added: Counts{typo: {Visits: 10, Marks: "a"}, scanned: {Visits: 1}, elsewhere: {Visits: 1}}})
	save(2, Change{Withdrawn: map[link.Key]int64{scanned: 2}})
	var edges sync.WaitGroup
	for range 4 {
		edges.Go(func() { save(3, Change{Added: Counts{typo: {Visits: 1, Marks: "ab"}}}) })
	}
	edges.Wait()
	sum, missing := Read(t.Context(), m.Origins, 2, 4, func(domain string) bool { return domain == "" })
	if want := (Counts{typo: {Visits: 14, Marks: "ab"}}); !maps.Equal(sum, want) || len(missing) > 0 {
		t.Errorf("got %v without %v, want %v", sum, missing, want)
	}
}

func TestACrowdTakesDifferentAddresses(t *testing.T) {
	counts, key := Counts{}, link.Key{Code: "typo"}
	for i, mark := range []string{"\xff", "\xff", "\xfe", "\xff", "a", "b"} {
		counts.Add(key, Count{Visits: 1, Marks: mark})
		if count := counts[key]; count.Crowded() != (i >= 4) || len(count.Marks) > Crowd {
			t.Errorf("after %d visits: %+v", i+1, count)
		}
	}
}

func TestAFloodOnOneDomainSparesTheOthers(t *testing.T) {
	quiet := link.Key{Domain: "quiet.example", Code: "typo"}
	best := link.Key{Code: "zzz"}
	flood := Counts{quiet: {Visits: 1}, best: {Visits: 1 << 41}}
	for i := range 5000 {
		flood[link.Key{Code: fmt.Sprint(strings.Repeat("a", i%120), i)}] = Count{Visits: 1 << 30, Marks: "abc", Repeated: true}
	}
	value := rewritten(nil, Change{Added: flood})
	kept := Counts{}
	kept.addStored(value, everyDomain)
	if len(value) > dayBytes || len(value) < dayBytes/2 || kept[quiet].Visits != 1 || kept.Ranked()[0] != best {
		t.Errorf("%d bytes hold %+v of the quiet domain, and %v leads", len(value), kept[quiet], kept.Ranked()[0])
	}
}

func TestMoreDomainsThanRoom(t *testing.T) {
	counts := Counts{}
	for i := range 10_000 {
		counts[link.Key{Domain: fmt.Sprint(i, ".example"), Code: "typo"}] = Count{Visits: int64(i + 1)}
	}
	counts.Trim()
	if len(counts) < 1000 || len(counts) > dayBytes/entryBytes || counts.Ranked()[0].Domain != "9999.example" {
		t.Errorf("%d codes are left", len(counts))
	}
}
