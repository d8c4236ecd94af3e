package sqlitestore

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/blob"
)

const (
	// linkedRows is how many rows of an owner's bucket keep their link.
	linkedRows = 4000
	// unlinkedRows is given to clicks.Bound for the others.
	unlinkedRows = 4000
	// noLink holds the rows whose link has been given up.
	noLink int64 = 0
)

var errDamagedRuns = errors.New("the links of an owner's stored click detail are damaged")

// linkedDetail is an owner's detail, by the id of its link.
type linkedDetail map[int64][]clicks.Detail

// add copies other's rows.
func (d linkedDetail) add(other linkedDetail) {
	for id, details := range other {
		d[id] = append(d[id], details...)
	}
}

// bound loses no weight. The link is given up first, from the lightest links on, and then what clicks.Bound gives up.
func (d linkedDetail) bound() {
	unlinked := [][]clicks.Detail{d[noLink]}
	delete(d, noLink)
	room := linkedRows
	for _, id := range d.heaviestFirst() {
		details := d[id]
		if room > 0 && len(details) > 1 {
			details = clicks.Fold(details)
		}
		kept := min(room, len(details))
		room -= kept
		d[id] = details[:kept]
		if kept < len(details) {
			unlinked = append(unlinked, details[kept:])
		}
		if kept == 0 {
			delete(d, id)
		}
	}
	if all := slices.Concat(unlinked...); len(all) > 0 {
		d[noLink] = clicks.Bound(all, unlinkedRows)
	}
}

func (d linkedDetail) heaviestFirst() []int64 {
	weights := make(map[int64]float64, len(d))
	for id, details := range d {
		sum := 0.0
		for i := range details {
			sum += details[i].Weight.Sum
		}
		weights[id] = sum
	}
	return heaviestFirst(weights)
}

// heaviestFirst orders links by their weights, and then by their ids.
func heaviestFirst(weights map[int64]float64) []int64 {
	type entry struct {
		id     int64
		weight float64
	}
	entries := make([]entry, 0, len(weights))
	for id, weight := range weights {
		entries = append(entries, entry{id, weight})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.id, b.id)) })
	ids := make([]int64, len(entries))
	for i := range entries {
		ids[i] = entries[i].id
	}
	return ids
}

// pack gives all the rows, and for each run of them its link and its length.
func (d linkedDetail) pack() (runs, packed []byte) {
	var all [][]clicks.Detail
	for _, id := range slices.Sorted(maps.Keys(d)) {
		runs = binary.AppendUvarint(runs, uint64(id))
		runs = binary.AppendUvarint(runs, uint64(len(d[id])))
		all = append(all, d[id])
	}
	return runs, blob.Pack(slices.Concat(all...))
}

// run is the rows of one link, which end before the row numbered end.
type run struct {
	link int64
	end  int
}

// appendRuns decodes what pack has written.
func appendRuns(runs []run, encoded []byte) ([]run, error) {
	end := 0
	for len(encoded) > 0 {
		id, idBytes := binary.Uvarint(encoded)
		if idBytes <= 0 {
			return nil, errDamagedRuns
		}
		length, lengthBytes := binary.Uvarint(encoded[idBytes:])
		if lengthBytes <= 0 || length > 1<<30 {
			return nil, errDamagedRuns
		}
		encoded = encoded[idBytes+lengthBytes:]
		end += int(length)
		runs = append(runs, run{int64(id), end})
	}
	return runs, nil
}

func unpackLinked(encodedRuns, packed []byte) (linkedDetail, error) {
	all, err := blob.Unpack(packed)
	if err != nil {
		return nil, err
	}
	runs, err := appendRuns(nil, encodedRuns)
	if err != nil {
		return nil, err
	}
	d, start := linkedDetail{}, 0
	for _, r := range runs {
		if r.end > len(all) {
			return nil, errDamagedRuns
		}
		d[r.link] = all[start:r.end:r.end]
		start = r.end
	}
	return d, nil
}
