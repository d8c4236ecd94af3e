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

// maxNameBytes is how much of a column's name is compared.
const maxNameBytes = 256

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

// synonyms holds the normalized names that a field's column can have, best first.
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

// eitherURL holds vague column names. Such a column is the destination, or the short link if
// another column is clearly the destination.
var eitherURL = []string{"url", "link", "urls", "links", "website", "webadresse"}

// products are recognised by having all the columns in has. code is the product's own name for
// the code's column, which in other files means something else.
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

// normalized drops a name's case, accents, spacing and any remark in brackets.
func normalized(name string) string {
	name = name[:min(len(name), maxNameBytes)]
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
	// fault is why this header cannot be used, if it cannot.
	fault error
}

// layoutOf tries names as a header. If they are none, the layout has no longURL column.
func (f *File) layoutOf(names []string) *layout {
	l := &layout{product: "spreadsheet", names: slices.Clone(names)}
	normalizedNames := make([]string, len(names))
	for i, name := range names {
		if name != "" && !strings.Contains(name, "://") {
			normalizedNames[i] = normalized(name)
		}
	}
	known := synonyms
	for _, product := range products {
		if !slices.ContainsFunc(strings.Fields(product.has), func(name string) bool { return !slices.Contains(normalizedNames, name) }) {
			l.product = product.name
			known[code] = product.code + " " + known[code]
			break
		}
	}
	for i := range fieldCount {
		if column, mapped := f.mapped[i]; mapped {
			l.index[i] = l.named(column, normalizedNames)
		} else {
			l.index[i] = -1
		}
	}
	for i := range fieldCount {
		if _, mapped := f.mapped[i]; !mapped {
			l.take(i, strings.Fields(known[i]), normalizedNames)
		}
	}
	if _, mapped := f.mapped[longURL]; !mapped && l.index[longURL] < 0 {
		l.take(longURL, eitherURL, normalizedNames)
		l.vague = true
	} else if _, mapped := f.mapped[shortURL]; !mapped && l.index[shortURL] < 0 {
		l.take(shortURL, eitherURL[:2], normalizedNames)
	}
	return l
}

// named finds a column by its name or number. An empty name leaves the field out.
func (l *layout) named(column string, normalizedNames []string) int {
	i := slices.IndexFunc(l.names, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), column) })
	if i < 0 && normalized(column) != "" {
		i = slices.Index(normalizedNames, normalized(column))
	}
	if number, err := strconv.Atoi(column); i < 0 && err == nil && 0 < number && number <= len(normalizedNames) {
		i = number - 1
	}
	if column == "" {
		return -1
	} else if i < 0 {
		l.fault = problem.Invalid("columns", "the file has no column %.64q", column)
	}
	return i
}

// take gives a field the first of the named columns that no other field has.
func (l *layout) take(wanted field, names, normalizedNames []string) {
	for _, name := range names {
		if i := slices.Index(normalizedNames, name); i >= 0 && !slices.Contains(l.index[:], i) {
			l.index[wanted] = i
			if slices.Contains(normalizedNames[i+1:], name) {
				l.fault = cmp.Or(l.fault, refuse("two columns are named %.64q: choose one by its number, as in --columns %s=%d", l.names[i], fieldNames[wanted], i+1))
			}
			return
		}
	}
}

// found counts the fields that have a column.
func (l *layout) found() (count int) {
	for _, i := range l.index {
		if i >= 0 {
			count++
		}
	}
	return count
}

// adopt records the file's layout, once. first is the first row of data, which can show that a
// vague name for the destination is ambiguous.
func (f *File) adopt(l *layout, first []string) error {
	if f.Layout != "" || l.fault != nil {
		return l.fault
	}
	f.Layout = l.product
	f.Columns = map[string]string{}
	f.destinations = l.index[longURL]
	var unread []string
	for i, name := range l.names {
		if at := slices.Index(l.index[:], i); at >= 0 {
			f.Columns[fieldNames[at]] = strings.TrimSpace(name)
		} else if l.vague && i < len(first) && isWebURL(first[i]) {
			return refuse("both %.64q and %.64q hold URLs: name the destination's column, as in --columns long_url=%d",
				l.names[l.index[longURL]], name, i+1)
		} else if trimmed := strings.TrimSpace(name); trimmed != "" && len(unread) < 30 {
			unread = append(unread, clip(trimmed))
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
			r.cells[i] = strings.Clone(cleaned(cells[at])) // A CSV row's cells share one string.
		}
	}
	return r
}
