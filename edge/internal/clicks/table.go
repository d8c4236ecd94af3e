package clicks

import (
	"waypost/edge/internal/agent"
	"waypost/edge/internal/geo"
)

// maxRows is the size at which a table is flushed early, which bounds it without losing anything.
const maxRows = 50_000

// table is what has been folded since the last flush.
type table struct {
	tallies tallies
	details map[detailKey]int // Indexes rows.
	rows    []detail
	// Each distinct raw text is cleaned once, and has a number that indexes values.
	hosts, campaigns map[string]uint32
	values           []string
}

// The values that every table starts with.
const (
	unknownValue = iota
	directValue
	noneValue
)

type detailKey struct {
	tally                              *tally
	referrer, source, medium, campaign uint32
	class                              agent.Class
	country                            geo.Country
	variant                            string
	lite, scanned                      bool
}

type detail struct {
	detailKey
	kept             uint64
	weight, variance float64
}

func newTable() *table {
	return &table{
		tallies: tallies{}, details: map[detailKey]int{}, hosts: map[string]uint32{}, campaigns: map[string]uint32{},
		values: []string{unknownValue: "", directValue: "direct", noneValue: "none"},
	}
}

func (t *table) keyOf(of *tally, c *queued, fields *[fieldCount][]byte) detailKey {
	if c.lite {
		return detailKey{tally: of, class: c.class.DeviceOnly(), country: c.country, lite: true}
	}
	key := detailKey{
		tally: of, class: c.class, country: c.country, referrer: directValue, variant: c.variant, scanned: c.scanned,
		source:   t.number(t.campaigns, fields[sourceField], noneValue, cleanValue),
		medium:   t.number(t.campaigns, fields[mediumField], noneValue, cleanValue),
		campaign: t.number(t.campaigns, fields[campaignField], noneValue, cleanValue),
	}
	if referrer := fields[referrerField]; len(referrer) > 0 {
		key.referrer = t.number(t.hosts, hostOf(referrer), unknownValue, cleanHost)
	}
	return key
}

func (t *table) addDetail(of *tally, c *queued, fields *[fieldCount][]byte) {
	key := t.keyOf(of, c, fields)
	i, known := t.details[key]
	if !known {
		i = len(t.rows)
		t.details[key], t.rows = i, append(t.rows, detail{detailKey: key})
	}
	row := &t.rows[i]
	row.kept++
	row.weight += c.weight
	row.variance += c.weight * (c.weight - 1)
}

// number gives raw texts that clean to the same value one number, so that their rows fold.
func (t *table) number(numbers map[string]uint32, raw []byte, ifEmpty uint32, clean func([]byte) string) uint32 {
	if len(raw) == 0 {
		return ifEmpty
	}
	n, known := numbers[string(raw)]
	if known {
		return n
	}
	value := clean(raw)
	// No header holds a line break, so this key is no raw text's.
	cleaned := "\n" + value
	if n, known = numbers[cleaned]; !known {
		n = uint32(len(t.values))
		numbers[cleaned], t.values = n, append(t.values, value)
	}
	numbers[string(raw)] = n
	return n
}

func (t *table) full() bool {
	return max(len(t.tallies), len(t.rows), len(t.hosts)+len(t.campaigns)) >= maxRows
}

// dropDetail says how many kept clicks it dropped.
func (t *table) dropDetail() (kept uint64) {
	for i := range t.rows {
		kept += t.rows[i].kept
	}
	clear(t.details)
	clear(t.rows)
	t.rows = t.rows[:0]
	return kept
}

func (t *table) reset() {
	t.dropDetail()
	t.tallies.recycle()
	clear(t.hosts)
	clear(t.campaigns)
	t.values = t.values[:noneValue+1]
}
