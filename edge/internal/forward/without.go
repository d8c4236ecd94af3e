package forward

import "slices"

// AppendWithout appends a query without the parameters of one name, however that is encoded.
func AppendWithout(out, query []byte, name string) []byte {
	var scratch [64]byte
	start := len(out)
	for pair, rest := nextPair(query); pair != nil; pair, rest = nextPair(rest) {
		if string(appendName(scratch[:0], pair)) == name {
			continue
		}
		if len(out) > start {
			out = append(out, '&')
		}
		out = append(out, pair...)
	}
	return out
}

// Without is the destination without its own parameters of one name.
func (d *Destination) Without(name string) Destination {
	if !d.takesQuery || !slices.Contains(d.names, name) {
		return *d
	}
	url := string(d.url[:d.queryAt])
	if query := AppendWithout(nil, d.query(), name); len(query) > 0 {
		url += "?" + string(query)
	}
	return NewDestination(url + string(d.url[d.fragmentAt:]))
}
