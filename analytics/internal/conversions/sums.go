// Package conversions turns a store's sums of conversions into the figures of an answer. Owners can make up
// any number of events, so it also bounds them.
package conversions

import (
	"cmp"
	"maps"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	pb "waypost/proto"
)

// maxSum is the largest amount that is shown. It fits an int64.
const maxSum = 9e18

// topEvents keeps the most frequent events, and adds the others up as one.
type topEvents struct {
	// limit bounds the events, and the currencies of each.
	limit   int
	kept    []*event
	current *event
	other   event
}

type event struct {
	name       string
	count      uint64
	currencies map[string]money
}

type money struct {
	count  uint64
	amount float64
}

func (e *event) addMoney(currency string, more money) {
	if e.currencies == nil {
		e.currencies = map[string]money{}
	}
	sum := e.currencies[currency]
	e.currencies[currency] = money{sum.count + more.count, sum.amount + more.amount}
}

// add takes sums that are ordered by event.
func (t *topEvents) add(sum store.ConversionSum) {
	if t.current == nil || t.current.name != sum.Event {
		t.endEvent()
		t.current = &event{name: sum.Event}
	}
	t.current.count += sum.Count
	if sum.Currency != "" {
		t.current.addMoney(sum.Currency, money{sum.Count, sum.Amount})
	}
}

func (t *topEvents) endEvent() {
	ended := t.current
	t.current = nil
	if ended == nil {
		return
	}
	if ended.name == clicks.Other {
		t.addToOther(ended)
		return
	}
	at, _ := slices.BinarySearchFunc(t.kept, ended, func(a, b *event) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.name, b.name))
	})
	t.kept = slices.Insert(t.kept, at, ended)
	if len(t.kept) > t.limit {
		t.addToOther(t.kept[t.limit])
		t.kept = t.kept[:t.limit]
	}
}

func (t *topEvents) addToOther(rare *event) {
	t.other.name = clicks.Other
	t.other.count += rare.count
	for currency, sum := range rare.currencies {
		t.other.addMoney(currency, sum)
	}
}

// sums gives the most frequent event first, and other last.
func (t *topEvents) sums() (sums []*pb.ConversionSum) {
	t.endEvent()
	for _, e := range t.kept {
		sums = append(sums, e.sum(t.limit))
	}
	if t.other.count > 0 {
		sums = append(sums, t.other.sum(t.limit))
	}
	return sums
}

// sum keeps the currencies that were used most often, since their amounts cannot be compared.
func (e *event) sum(limit int) *pb.ConversionSum {
	currencies := slices.SortedFunc(maps.Keys(e.currencies), func(a, b string) int {
		return cmp.Or(cmp.Compare(e.currencies[b].count, e.currencies[a].count), cmp.Compare(a, b))
	})
	kept := currencies[:min(len(currencies), limit)]
	sum := &pb.ConversionSum{Event: e.name, Count: e.count, Amounts: map[string]int64{}, OmittedCurrencies: uint32(len(currencies) - len(kept))}
	for _, currency := range kept {
		sum.Amounts[currency] = int64(min(e.currencies[currency].amount, maxSum))
	}
	return sum
}
