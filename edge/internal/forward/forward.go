// Package forward merges a visit's query and extra path into a link's destination. It works on bytes, since
// parsing and rebuilding a URL would change how it is encoded.
package forward

import (
	"bytes"
	"slices"

	"waypost/edge/internal/target"
)

// utmNames are the parameters whose value in a visit replaces the destination's. Campaign has the first five.
var utmNames = [...]string{"utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content", "utm_id"}

// Campaign holds the values of utm_source, utm_medium, utm_campaign, utm_term and utm_content, still encoded.
type Campaign [5][]byte

// Destination is a URL, prepared for merging.
type Destination struct {
	url []byte
	// The query is url[queryAt+1:fragmentAt]. The two are equal if there is no question mark.
	queryAt, fragmentAt int
	names               []string // Decoded and sorted.
	hasUTM              bool
	takesQuery          bool
}

// NewDestination prepares a URL that is fit for a Location header.
func NewDestination(url string) Destination {
	d := Destination{url: []byte(url), fragmentAt: len(url), takesQuery: takesQuery(url)}
	if i := bytes.IndexByte(d.url, '#'); i >= 0 {
		d.fragmentAt = i
	}
	d.queryAt = bytes.IndexByte(d.url[:d.fragmentAt], '?')
	if d.queryAt < 0 {
		d.queryAt = d.fragmentAt
	}
	for pair, rest := nextPair(d.query()); pair != nil; pair, rest = nextPair(rest) {
		name := appendName(nil, pair)
		d.names = append(d.names, string(name))
		d.hasUTM = d.hasUTM || utmIndex(name) >= 0
	}
	slices.Sort(d.names)
	d.names = slices.Clone(slices.Compact(d.names))
	return d
}

// URL is the destination as it came in. The caller must not change it.
func (d *Destination) URL() []byte { return d.url }

// Bytes is an upper bound on the memory that d holds.
func (d *Destination) Bytes() int { return len(d.url) + len(d.query()) + 24*len(d.names) }

func (d *Destination) query() []byte { return d.url[min(d.queryAt+1, d.fragmentAt):d.fragmentAt] }

// AppendMerged appends the destination with the visit's parameters after its own. Where both have
// a name the destination's stays, except that a visit's UTM field replaces the destination's.
// A destination such as tel: stays as it is.
func (d *Destination) AppendMerged(out, visit []byte) []byte {
	if !d.takesQuery {
		return append(out, d.url...)
	}
	var scratch [64]byte
	var replaced, sent [len(utmNames)]bool
	if d.hasUTM {
		for pair, rest := nextPair(visit); pair != nil; pair, rest = nextPair(rest) {
			if i := utmIndex(appendName(scratch[:0], pair)); i >= 0 {
				replaced[i] = true
			}
		}
	}
	start := len(out)
	out = append(out, d.url[:d.queryAt]...)
	separator := byte('?')
	if replaced != [len(utmNames)]bool{} {
		for pair, rest := nextPair(d.query()); pair != nil; pair, rest = nextPair(rest) {
			if i := utmIndex(appendName(scratch[:0], pair)); i < 0 || !replaced[i] {
				out = append(append(out, separator), pair...)
				separator = '&'
			}
		}
	} else if own := d.query(); len(own) > 0 {
		out = append(append(out, separator), own...)
		separator = '&'
	}
	ownEnd := len(out)
	for pair, rest := nextPair(visit); pair != nil; pair, rest = nextPair(rest) {
		name := appendName(scratch[:0], pair)
		if i := utmIndex(name); i >= 0 {
			if sent[i] {
				continue
			}
			sent[i] = true
		} else if d.has(name) {
			continue
		}
		out = appendEscaped(append(out, separator), pair)
		separator = '&'
	}
	if len(out) == ownEnd { // The visit added nothing, so keep the URL byte for byte.
		return append(out[:start], d.url...)
	}
	return append(out, d.url[d.fragmentAt:]...)
}

// has is a binary search written out, since the generic one would move name to the heap.
func (d *Destination) has(name []byte) bool {
	for names := d.names; len(names) > 0; {
		switch middle := len(names) / 2; {
		case names[middle] == string(name):
			return true
		case names[middle] < string(name):
			names = names[middle+1:]
		default:
			names = names[:middle]
		}
	}
	return false
}

// Campaign takes each field from the visit, or else from the destination. The result shares their memory.
func (d *Destination) Campaign(visit []byte) (campaign Campaign) {
	campaign.fill(visit)
	if d.hasUTM {
		campaign.fill(d.query())
	}
	return campaign
}

func (c *Campaign) fill(query []byte) {
	var scratch [64]byte
	for pair, rest := nextPair(query); pair != nil; pair, rest = nextPair(rest) {
		if i := utmIndex(appendName(scratch[:0], pair)); i >= 0 && i < len(c) && c[i] == nil {
			_, c[i], _ = bytes.Cut(pair, []byte("="))
			if c[i] == nil {
				c[i] = pair[:0] // Present without a value: empty, but not nil.
			}
		}
	}
}

// AppendDecoded appends a parameter's name or value as a server would read it.
func AppendDecoded(out, text []byte) []byte {
	for len(text) > 0 {
		c := byte(' ')
		if text[0] == '+' {
			text = text[1:]
		} else {
			c, text = target.NextByte(text)
		}
		out = append(out, c)
	}
	return out
}

// nextPair returns a query's first pair that is not empty, or nil.
func nextPair(query []byte) (pair, rest []byte) {
	for len(query) > 0 {
		pair, query, _ = bytes.Cut(query, []byte("&"))
		if len(pair) > 0 {
			return pair, query
		}
	}
	return nil, nil
}

func appendName(out, pair []byte) []byte {
	name, _, _ := bytes.Cut(pair, []byte("="))
	return AppendDecoded(out, name)
}

func utmIndex(name []byte) int {
	for i, utm := range &utmNames {
		if utm == string(name) {
			return i
		}
	}
	return -1
}

// appendEscaped changes only what a header cannot carry, or what would end the query.
func appendEscaped(out, pair []byte) []byte {
	for _, c := range pair {
		if c <= ' ' || c >= 0x7f || c == '#' {
			out = appendPercent(out, c)
		} else {
			out = append(out, c)
		}
	}
	return out
}

// NextParameter cuts the first parameter off a query, still encoded. name is nil if there is none.
func NextParameter(query []byte) (name, value, rest []byte) {
	pair, rest := nextPair(query)
	name, value, _ = bytes.Cut(pair, []byte("="))
	return name, value, rest
}
