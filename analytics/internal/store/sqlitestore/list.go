package sqlitestore

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

const (
	// maxCandidates is the most matches worth sorting. With more, a walk down
	// the order's index tends to fill a page sooner.
	maxCandidates = 10_000
	maxTrigrams   = 48
)

type order struct{ column, direction, beyond string }

var orders = map[store.Sort]order{
	store.Newest:     {"created", "DESC", "<"},
	store.Oldest:     {"created", "ASC", ">"},
	store.Updated:    {"updated", "DESC", "<"},
	store.MostClicks: {"clicks", "DESC", "<"},
}

// List implements store.Catalogue.
func (s *Store) List(ctx context.Context, listing store.Listing) (entries []store.Entry, err error) {
	err = s.view(ctx, func(t *txn) error {
		candidates, err := t.candidates(listing.Terms)
		if err != nil {
			return err
		}
		query, args := listQuery(listing, candidates)
		var entry store.Entry
		var event []byte
		return t.each(query, args, []any{&entry.Mark.Value, &entry.Mark.Code, &entry.Clicks, &entry.Bots, &event},
			func() (err error) {
				entry.Link, err = link.Decode(event)
				entries = append(entries, entry)
				return err
			})
	})
	return entries, err
}

// listQuery puts only this file's constants into the statement's text.
func listQuery(listing store.Listing, candidates string) (query string, args []any) {
	by := orders[listing.Sort]
	source := "links INDEXED BY all_" + by.column
	switch {
	case candidates != "":
		source = "json_each(?) AS candidate CROSS JOIN links ON links.id = candidate.value"
		args = []any{candidates}
	case listing.Owner != "":
		source = "links INDEXED BY owner_" + by.column
	}
	var conditions []string
	where := func(condition string, values ...any) {
		conditions = append(conditions, condition)
		args = append(args, values...)
	}
	where("domain = ? AND shelf = ?", listing.Domain, int(listing.Shelf))
	if listing.Owner != "" {
		where("owner = ?", listing.Owner)
	}
	if listing.After != nil {
		where(fmt.Sprintf("(%s, code) %s (?, ?)", by.column, by.beyond), listing.After.Value, listing.After.Code)
	}
	for _, term := range listing.Terms {
		where("instr(search, ?)", term)
	}
	return fmt.Sprintf(`SELECT %[1]s, code, clicks, bots, event FROM %[3]s CROSS JOIN states ON link = links.id
		WHERE %[4]s ORDER BY %[1]s %[2]s, code %[2]s LIMIT ?`,
		by.column, by.direction, source, strings.Join(conditions, " AND ")), append(args, listing.Limit)
}

// candidates is a JSON array of the ids of all links that may hold the terms,
// or "" if the trigram index cannot narrow them down.
func (t *txn) candidates(terms []string) (string, error) {
	match := trigramQuery(terms)
	if match == "" {
		return "", nil
	}
	ids := []int64{}
	var id int64
	err := t.each(`SELECT rowid FROM trigrams WHERE trigrams MATCH ? LIMIT ?`, []any{match, maxCandidates + 1},
		[]any{&id}, func() error {
			ids = append(ids, id)
			return nil
		})
	if err != nil || len(ids) > maxCandidates {
		return "", err
	}
	encoded, err := json.Marshal(ids)
	return string(encoded), err
}

// trigramQuery asks for each trigram separately, because the index holds no positions.
// It takes trigrams from the end of a term, where a URL is most distinct.
func trigramQuery(terms []string) string {
	var quoted []string
	for _, term := range terms {
		runes := []rune(term)
		limit := len(quoted) + max(maxTrigrams/len(terms), 1)
		for end := len(runes); end >= 3 && len(quoted) < limit; end-- {
			trigram := `"` + strings.ReplaceAll(string(runes[end-3:end]), `"`, `""`) + `"`
			if !slices.Contains(quoted, trigram) {
				quoted = append(quoted, trigram)
			}
		}
	}
	return strings.Join(quoted, " AND ")
}
