package clicks

import (
	"cmp"
	"context"
	"time"

	"waypost/edge/internal/geo"
	"waypost/internal/domain/agent"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/referrer"
)

// maxRows is the size at which a table is flushed early, which bounds it without losing anything.
const maxRows = 50_000

// table is what has been folded since the last flush.
type table struct {
	tallies *tallies
	// details finds a row by its key. It leaves out each tally's first row, which for most links is the only one.
	details map[detailKey]int
	rows    []detail
	// Each distinct raw text is cleaned once, and has a number that indexes values.
	hosts, otherTexts map[string]uint32
	// values begins with "" for unknown, followed by each dimension's Absent value.
	values []string
	// Visitors can make up any number of values, so an owner pays newValues for each of its combinations.
	combinations map[combination]bool
	newValues    *budget.Rate
}

type combination struct {
	owner string
	texts [dimension.Count]uint32
}

const (
	unknownValue = 0
	firstAbsent  = 1
)

// detailKey is what the clicks of one row have in common.
type detailKey struct {
	tally         *tally
	texts         [dimension.Count]uint32 // Indexes into the table's values.
	class         agent.Class
	country       geo.Country
	variant       string
	lite, scanned bool
}

type detail struct {
	detailKey
	kept             uint64
	weight, variance float64
}

func newTable(budgets *budget.Budgets) *table {
	t := &table{
		tallies: newTallies(), details: map[detailKey]int{}, hosts: map[string]uint32{}, otherTexts: map[string]uint32{},
		values:       []string{unknownValue: ""},
		combinations: map[combination]bool{}, newValues: budgets.Rate(budget.ClickValues, 5*time.Second),
	}
	for id := range dimension.Count {
		t.values = append(t.values, dimension.Table[id].Absent)
	}
	return t
}

func (t *table) keyOf(of *tally, c *queued, texts *Texts) detailKey {
	if c.lite {
		return detailKey{tally: of, class: c.class.DeviceOnly(), country: c.country, lite: true}
	}
	key := detailKey{tally: of, class: c.class, country: c.country, variant: c.variant, scanned: c.scanned}
	for _, id := range freeText {
		switch raw := texts[id]; {
		case len(raw) == 0:
			key.texts[id] = firstAbsent + uint32(id)
		case id == dimension.Referrer:
			key.texts[id] = t.number(t.hosts, referrer.HostOf(raw), referrer.Site)
		default:
			key.texts[id] = t.number(t.otherTexts, raw, cleanValue)
		}
	}
	return key
}

// valuesOf gives a row's value of each dimension, or "" where it is unknown.
func (t *table) valuesOf(row *detail) (values [dimension.Count]string) {
	values[dimension.Country] = row.country.String()
	values[dimension.Device] = row.class.Device()
	if row.lite {
		return values
	}
	values[dimension.Browser] = row.class.Browser()
	values[dimension.OS] = row.class.OS()
	values[dimension.Variant] = cmp.Or(row.variant, dimension.Table[dimension.Variant].Absent)
	values[dimension.Trigger] = "link"
	if row.scanned {
		values[dimension.Trigger] = "qr"
	}
	for _, id := range freeText {
		values[id] = t.values[row.texts[id]]
	}
	return values
}

func (t *table) addDetail(of *tally, c *queued, texts *Texts) {
	key := t.keyOf(of, c, texts)
	// A link's first row is free, so that an owner with many links keeps each one's own UTM values.
	if !of.hasDetail {
		of.hasDetail = true
		of.firstRow = int32(t.addRow(key))
	}
	i, known := t.find(key)
	if !known && !c.lite {
		key.texts = t.payFor(of.owner, key.texts)
		i, known = t.find(key)
	}
	if !known {
		i = t.addRow(key)
		t.details[key] = i
	}
	row := &t.rows[i]
	row.kept++
	row.weight += c.weight
	row.variance += c.weight * (c.weight - 1)
}

func (t *table) find(key detailKey) (index int, known bool) {
	if first := int(key.tally.firstRow); t.rows[first].detailKey == key {
		return first, true
	}
	index, known = t.details[key]
	return index, known
}

func (t *table) addRow(key detailKey) (index int) {
	t.rows = append(t.rows, detail{detailKey: key})
	return len(t.rows) - 1
}

// payFor returns texts if the owner can afford their combination, and otherwise texts that are all unknown.
func (t *table) payFor(owner string, texts [dimension.Count]uint32) [dimension.Count]uint32 {
	wanted := combination{owner, texts}
	if t.combinations[wanted] {
		return texts
	}
	if err := t.newValues.Spend(context.Background(), owner, 1, 0); err != nil {
		return [dimension.Count]uint32{}
	}
	t.combinations[wanted] = true
	return texts
}

// number gives raw texts that clean to the same value one number, so that their rows fold.
func (t *table) number(numbers map[string]uint32, raw []byte, clean func([]byte) string) uint32 {
	if len(raw) == 0 {
		return unknownValue
	}
	n, known := numbers[string(raw)]
	if known {
		return n
	}
	value := clean(raw)
	// Clean values share the map with raw texts. The prefix keeps them apart, as no header holds a line break.
	cleaned := "\n" + value
	n, known = numbers[cleaned]
	if !known {
		n = uint32(len(t.values))
		numbers[cleaned] = n
		t.values = append(t.values, value)
	}
	numbers[string(raw)] = n
	return n
}

func (t *table) full() bool {
	return max(len(t.tallies.list)+t.tallies.variantCount, len(t.rows), len(t.hosts)+len(t.otherTexts)) >= maxRows
}

// dropDetail empties the rows, and gives the number of kept clicks that they held.
func (t *table) dropDetail() (kept uint64) {
	for i := range t.rows {
		kept += t.rows[i].kept
	}
	for _, of := range t.tallies.list {
		of.hasDetail = false
	}
	clear(t.details)
	clear(t.rows)
	t.rows = t.rows[:0]
	return kept
}

func (t *table) reset() {
	t.tallies.recycle()
	t.dropDetail()
	clear(t.combinations)
	clear(t.hosts)
	clear(t.otherTexts)
	t.values = t.values[:firstAbsent+dimension.Count]
}
