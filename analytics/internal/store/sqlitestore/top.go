package sqlitestore

import (
	"slices"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// creditTop gives the summary the links with the most credit. Only those links' keys are read.
func (r *reading) creditTop() error {
	ascending := slices.Sorted(slices.Values(r.credits))
	least := ascending[max(len(ascending)-store.TopLinks, 0)]
	var above, tied []int64
	for i, credit := range r.credits {
		switch {
		case credit > least:
			above = append(above, r.links[i])
		case credit == least && credit > 0:
			tied = append(tied, r.links[i])
		}
	}
	if err := r.creditFirst(above); err != nil {
		return err
	}
	return r.creditFirst(tied)
}

// creditFirst credits as many of the links as can be among the top, in the order of their keys.
func (r *reading) creditFirst(links []int64) error {
	if len(links) == 0 {
		return nil
	}
	var id int64
	var key link.Key
	return r.each(`SELECT links.id, domain, code FROM json_each(?) AS chosen CROSS JOIN links ON links.id = chosen.value
		ORDER BY domain, code LIMIT ?`, []any{asJSON(links), store.TopLinks}, []any{&id, &key.Domain, &key.Code}, func() error {
		i, _ := slices.BinarySearch(r.links, id)
		r.summary.Credit(key, r.credits[i])
		return nil
	})
}
