package sqlitestore

import (
	"slices"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// creditTop gives the summary the links with the most credit. Only those links' keys are read.
func (l *linksReading) creditTop() error {
	ascending := slices.Sorted(slices.Values(l.credits))
	least := ascending[max(len(ascending)-store.TopLinks, 0)]
	var above, tied []int64
	for i, credit := range l.credits {
		switch {
		case credit > least:
			above = append(above, l.links.ids[i])
		case credit == least && credit > 0:
			tied = append(tied, l.links.ids[i])
		}
	}
	if err := l.creditFirst(above); err != nil {
		return err
	}
	return l.creditFirst(tied)
}

// creditFirst credits as many of the links as can be among the top, in the order of their keys.
func (l *linksReading) creditFirst(links []int64) error {
	if len(links) == 0 {
		return nil
	}
	var id int64
	var key link.Key
	return l.each(`SELECT links.id, domain, code FROM json_each(?) AS chosen CROSS JOIN links ON links.id = chosen.value
		ORDER BY domain, code LIMIT ?`, []any{asJSON(links), store.TopLinks}, []any{&id, &key.Domain, &key.Code}, func() error {
		i, _ := slices.BinarySearch(l.links.ids, id)
		l.summary.Credit(key, l.credits[i])
		return nil
	})
}
