package importfile

import (
	"slices"
	"strings"

	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

// survey is what one pass over the file finds out.
type survey struct {
	dates dateEvidence
	// profiles has one entry for each column's name, in the order in which they were met.
	profiles []*profile
	byName   map[string]*profile
	// tooWide is set if some columns have no profile.
	tooWide bool
	// minted counts the rows without a code.
	minted int
	// hasLimits is set if any row has a click limit.
	hasLimits bool
	// slashed holds the hashes of the codes that were written with a slash at the end.
	slashed map[uint64]bool

	layout *layout // The last one met.
	// missing holds the columns that the user chose and that no row has had.
	missing []string
	// ambiguity is set if the first row has two columns that could be the destination.
	ambiguity error
}

// study reads the file through, and reads it again if that shows that a column's name misled.
func (f *File) study() error {
	if err := f.takeSurvey(); err != nil {
		return err
	}
	f.misfits = f.survey.misfits()
	if len(f.misfits) > 0 {
		if err := f.takeSurvey(); err != nil {
			return err
		}
	}
	switch {
	case f.Rows == 0:
		return refuse("the file holds no links")
	case len(f.survey.missing) > 0:
		return problem.Invalid("columns", "the file has no column %.64q", f.survey.missing[0])
	case f.survey.ambiguity != nil:
		return f.survey.ambiguity
	}
	if err := f.findTwins(); err != nil {
		return err
	}
	f.listColumns()
	f.warnOfColumns()
	return f.settleDateOrder()
}

func (f *File) takeSurvey() error {
	f.survey = &survey{byName: map[string]*profile{}, slashed: map[uint64]bool{}}
	f.Rows = 0
	f.Hosts = map[string]bool{}
	return f.records(func(r record) error {
		f.Rows++
		if err := f.meetLayout(&r); err != nil {
			return err
		}
		codes := f.codesIn(&r)
		for _, code := range codes {
			f.Hosts[strings.Clone(code.Domain)] = true // Not a part of a long cell.
		}
		if len(f.Hosts) > maxHosts {
			return refuse(`the short links have more than %d hosts: if that is the wrong column, name the right one, as in columns=short_url=2`, maxHosts)
		}
		if len(codes) > 0 && endsInSlash(&r) && len(f.survey.slashed) < maxSlashed {
			f.survey.slashed[hashOf(codes[0])] = true
		}
		if r.layout != nil && r.err == nil {
			f.surveyCells(&r, len(codes) > 0 && codes[0].Code == "")
		}
		return f.options.Pace()
	})
}

// codesIn lists the codes that a row names, or nil for a faulty row.
func (f *File) codesIn(r *record) (codes []api.PortableCode) {
	var sameAs *api.PortableCode
	if r.own != nil {
		f.Own = true
		f.Pulled = r.own.Pulled != nil
		codes = append(codes, api.PortableCode{Domain: r.own.Domain})
		sameAs = r.own.SameAs
	} else if r.err == nil && r.cells[longURL]+r.cells[ownSettings] != "" {
		codes, _ = f.codesOf(r) // Each reports it.
		sameAs = sameAsIn(r.cells[ownSettings])
	}
	if sameAs != nil {
		codes = append(codes, *sameAs)
	}
	return codes
}

// sameAsIn returns the link that a waypost_settings cell makes its row an extra code of, or nil.
func sameAsIn(cell string) *api.PortableCode {
	if cell == "" {
		return nil
	}
	var settings api.Portable
	if err := decodeStrictly([]byte(cell), &settings); err != nil {
		return nil // Each reports it.
	}
	return settings.SameAs
}

// meetLayout takes note of a row's columns. A table has one layout, and each JSON object can have its own.
func (f *File) meetLayout(r *record) error {
	s, l := f.survey, r.layout
	if l == nil || l == s.layout {
		return nil
	}
	if s.layout == nil {
		if !f.Own {
			f.Layout = l.product
		}
		s.missing = slices.Clone(l.missing)
		s.ambiguity = ambiguityIn(r)
	}
	s.layout = l
	s.missing = slices.DeleteFunc(s.missing, func(column string) bool { return !slices.Contains(l.missing, column) })
	for _, c := range l.columns {
		known := s.byName[c.key()]
		switch {
		case known != nil && known.field == unread:
			known.field = c.field
		case known != nil:
		case len(s.profiles) == maxMembers:
			s.tooWide = true
		default:
			c.name = strings.Clone(c.name) // Not a part of a long row.
			c.handle = strings.Clone(c.handle)
			p := &profile{column: c}
			s.byName[c.key()] = p
			s.profiles = append(s.profiles, p)
		}
	}
	return l.fault
}

// ambiguityIn refuses a destination with a vague name if it may be the short link, and another column the destination.
func ambiguityIn(first *record) error {
	l := first.layout
	if !l.vague || first.cells[shortURL] != "" {
		return nil
	}
	if own := strings.Trim(first.cells[code], "/"); own != "" && !strings.HasSuffix(strings.TrimRight(first.cells[longURL], "/"), "/"+own) {
		return nil
	}
	vague := l.columns[l.index[longURL]]
	for _, c := range first.all {
		isNested := strings.Contains(c.name, ".")
		if c.field == unread && isWebURL(c.text) && !isNested && !c.ideas.any(anAside|aParty|aRouting) {
			return refuse(`both %q and %q hold URLs: say which is the destination, with columns=long_url=%s or with columns=long_url=%s`,
				clip(vague.name), clip(c.name), vague.handle, c.handle)
		}
	}
	return nil
}

func (f *File) surveyCells(r *record, minted bool) {
	s := f.survey
	if minted {
		s.minted++
	}
	for _, c := range r.all {
		switch c.field {
		case createdAt, startsAt, expiresAt, disabled:
			s.dates.add(r.line, c.text)
		}
		if p := s.byName[c.key()]; p != nil && !among(nothing, c.text) {
			f.observe(p, r.line, c, minted)
		}
	}
}

// listColumns fills in Columns, and notes the ones that are not read.
func (f *File) listColumns() {
	names := map[field][]string{}
	for _, p := range f.survey.profiles {
		listed := min(p.field, ignored)
		if p.name != "" && len(names[listed]) < maxListed {
			names[listed] = append(names[listed], clip(p.name))
		}
	}
	f.Columns = map[string]string{}
	for read, list := range names {
		if read == ignored {
			f.note("These columns are not read: %s.", strings.Join(list, ", "))
		} else {
			f.Columns[fieldNames[read]] = strings.Join(list, ", ")
		}
	}
}

func (f *File) settleDateOrder() (err error) {
	if f.dates.order != "" {
		return nil
	}
	evidence := f.survey.dates
	f.dates.order, err = evidence.order()
	if err == nil && f.dates.order != "" {
		f.note("Dates are read as %s, as line %d shows.", orderNames[f.dates.order], max(evidence.dayFirst, evidence.monthFirst))
	}
	return err
}
