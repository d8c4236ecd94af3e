package importfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"waypost/internal/domain/problem"
)

type field int

const (
	longURL field = iota
	shortURL
	code
	domain
	extraCodes
	title
	tags
	createdAt
	startsAt
	expiresAt
	clicks
	maxClicks
	status
	banned
	password
	ownSettings
	fieldCount
)

var fieldNames = [fieldCount]string{
	"long_url", "short_url", "code", "domain", "extra_codes", "title", "tags", "created_at", "starts_at", "expires_at", "clicks", "max_clicks",
	"status", "banned", "password", "waypost_settings",
}

// synonyms holds the names that a field's column can have, as plain gives them, best first.
var synonyms = [fieldCount]string{
	longURL:     "longurl destinationurl destination targeturl target originalurl longlink originallink destinationlink redirecturl redirectto zielurl ziel",
	shortURL:    "shorturl shortlink bitlink shortenedurl shortenedlink kurzlink",
	code:        "shortcode alias slashtag slug keyword backhalf customalias customslug code",
	domain:      "domain shortdomain",
	extraCodes:  "extracodes customlink customlinks custombitlinks",
	title:       "title linktitle titel titre titulo name description",
	tags:        "tags tag labels",
	createdAt:   "createdat datecreated created creationdate createdon createddate creationtime timestamp date datum",
	startsAt:    "startsat validsince validfrom startdate",
	expiresAt:   "expiresat expirein expires expiry expirydate expiration expirationdate validuntil",
	clicks:      "clicks totalclicks engagements totalengagements visits visitcount visitscount visitssummary hits clickcount klicks",
	maxClicks:   "maxclicks maxvisits",
	status:      "status",
	banned:      "banned",
	password:    "password haspassword passwordprotected protected passwort motdepasse contrasena",
	ownSettings: "waypostsettings",
}

// eitherURL names a column that is the destination, unless another one is: then it is the short link.
var eitherURL = []string{"url", "link", "urls", "links", "website", "webadresse"}

// products are known by columns that they all have. Some add a name for the code that elsewhere means something else.
var products = []struct{ name, has, code string }{
	{"Waypost CSV", "waypostsettings", ""},
	{"Shlink", "shortcode longurl", ""},
	{"Rebrandly", "slashtag", ""},
	{"Kutt", "address target", "address"},
	{"YOURLS", "source target hits", "source"},
	{"YOURLS", "keyword url", ""},
	{"Dub", "key url domain", "key"},
	{"Dub", "shortlink destinationurl", ""},
	{"Bitly", "customlink", ""},
	{"Bitly", "bitlink", ""},
	{"Bitly", "custombitlinks", ""},
}

// plain drops a name's case, accents, spacing and remark in brackets.
func plain(name string) string {
	if before, _, _ := strings.Cut(name, "("); strings.TrimSpace(before) != "" {
		name = before
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
}

func parseColumns(list string) (map[field]string, error) {
	mapped := map[field]string{}
	for pair := range strings.SplitSeq(list, ",") {
		name, column, cut := strings.Cut(pair, "=")
		if i := slices.Index(fieldNames[:], strings.TrimSpace(name)); cut && i >= 0 {
			mapped[field(i)] = strings.TrimSpace(column)
		} else if list != "" {
			return nil, problem.Invalid("columns", "columns must look like long_url=Target,code=2, with fields among %s", strings.Join(fieldNames[:ownSettings], ", "))
		}
	}
	return mapped, nil
}

// layout says where each field is among a row's cells.
type layout struct {
	product string
	names   []string
	index   [fieldCount]int // -1 for a field that the file lacks.
	// vague means that the destination's column has a name such as URL.
	vague bool
	// fault is why the names cannot be used, though they are a header.
	fault error
}

// layoutOf reads names as a header. It is one if it has a destination.
func (f *File) layoutOf(names []string) *layout {
	l, plains := &layout{product: "spreadsheet", names: slices.Clone(names)}, make([]string, len(names))
	for i, name := range names {
		if !strings.Contains(name, "://") {
			plains[i] = plain(name)
		}
	}
	known := synonyms
	for _, product := range products {
		if !slices.ContainsFunc(strings.Fields(product.has), func(name string) bool { return !slices.Contains(plains, name) }) {
			l.product, known[code] = product.name, product.code+" "+known[code]
			break
		}
	}
	for i := range fieldCount {
		if column, mapped := f.mapped[i]; mapped {
			l.index[i] = l.named(column, plains)
		} else {
			l.index[i] = -1
		}
	}
	for i := range fieldCount {
		if _, mapped := f.mapped[i]; !mapped {
			l.take(i, strings.Fields(known[i]), plains)
		}
	}
	if _, mapped := f.mapped[longURL]; !mapped && l.index[longURL] < 0 {
		l.take(longURL, eitherURL, plains)
		l.vague = true
	} else if _, mapped := f.mapped[shortURL]; !mapped && l.index[shortURL] < 0 {
		l.take(shortURL, eitherURL[:2], plains)
	}
	return l
}

// named finds a column by its name or number. An empty name leaves the field out.
func (l *layout) named(column string, plains []string) int {
	i := slices.IndexFunc(l.names, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), column) })
	if i < 0 && plain(column) != "" {
		i = slices.Index(plains, plain(column))
	}
	if number, err := strconv.Atoi(column); i < 0 && err == nil && 0 < number && number <= len(plains) {
		i = number - 1
	}
	if column == "" {
		return -1
	} else if i < 0 {
		l.fault = problem.Invalid("columns", "the file has no column %.64q", column)
	}
	return i
}

func (l *layout) take(wanted field, names, plains []string) {
	for _, name := range names {
		if i := slices.Index(plains, name); i >= 0 && !slices.Contains(l.index[:], i) {
			if l.index[wanted] = i; slices.Contains(plains[i+1:], name) {
				l.fault = cmp.Or(l.fault, refuse("two columns are named %.64q: choose one by its number, as in --columns %s=%d", l.names[i], fieldNames[wanted], i+1))
			}
			return
		}
	}
}

func (l *layout) found() (count int) {
	for _, i := range l.index {
		if i >= 0 {
			count++
		}
	}
	return count
}

// adopt makes the layout the file's. first is its first row.
func (f *File) adopt(l *layout, first []string) error {
	if f.Layout != "" || l.fault != nil {
		return l.fault
	}
	f.Layout, f.Columns = l.product, map[string]string{}
	f.destinations = l.index[longURL]
	var unread []string
	for i, name := range l.names {
		if at := slices.Index(l.index[:], i); at >= 0 {
			f.Columns[fieldNames[at]] = strings.TrimSpace(name)
		} else if l.vague && i < len(first) && isWebURL(first[i]) {
			return refuse("both %.64q and %.64q hold URLs: name the destination's column, as in --columns long_url=%d",
				l.names[l.index[longURL]], name, i+1)
		} else if name = strings.TrimSpace(name); name != "" && len(unread) < 30 {
			unread = append(unread, clip(name))
		}
	}
	if len(unread) > 0 {
		f.note("These columns are not read: %s.", strings.Join(unread, ", "))
	}
	return nil
}

func isWebURL(cell string) bool {
	cell = strings.ToLower(strings.TrimSpace(cell))
	return (strings.HasPrefix(cell, "http://") || strings.HasPrefix(cell, "https://")) && !strings.ContainsAny(cell, "\t\n")
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), 64)], "") }

func (l *layout) record(line int, cells []string) record {
	r := record{line: line}
	for i, at := range l.index {
		if 0 <= at && at < len(cells) {
			r.cells[i] = cleaned(cells[at])
		}
	}
	return r
}
