package importfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"waypost/console/internal/parse"
	"waypost/console/internal/sheet"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
)

var (
	errNotUTF8  = errors.New("it holds a character that is not valid UTF-8")
	errManyTags = fmt.Errorf("it has too many tags: for any list, the limit is %d", parse.MaxItems)

	// nothing is what databases and scripts write for no value.
	nothing = []string{"", "null", "none", "n/a", "#n/a", "na", "nan", "-", "–", "—", `\n`, "never"}
	yes     = []string{"true", "yes", "y", "1", "1.0", "x", "t", "wahr", "ja", "vrai", "oui", "on"}
	no      = []string{"false", "no", "n", "0", "0.0", "f", "falsch", "nein", "faux", "non", "off"}

	// Other shorteners go on redirecting what is archived or hidden.
	stillLive = []string{"live", "enabled", "published", "public", "ok", "aktiv", "archived", "hidden"}
	// noCode is like nothing, without the words that somebody could choose as a code.
	noCode = []string{"", "null", "n/a", "#n/a", "-", "–", "—", `\n`}

	// A count has no fraction, so any mark between groups of three digits is a thousands separator.
	wholeNumber = regexp.MustCompile(`^\+?(\d+|[1-9]\d{0,2}(?:[,.'’ \x{a0}\x{202f}]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:[.,]00?)?$`)
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
)

func among(values []string, cell string) bool { return slices.Contains(values, strings.ToLower(cell)) }

func cleaned(cell string) string {
	cell = strings.TrimFunc(cell, isPadding)
	if strings.HasPrefix(cell, `="`) {
		return textFormula.ReplaceAllString(cell, "$1") // How people keep a code's leading zeros.
	}
	return sheet.Unguard(cell)
}

// parseRow fills in the row from its cells. It sets the code and destination first, so that the
// report of a faulty row can name them.
func (f *File) parseRow(cells *[fieldCount]string, row *Row) error {
	l := &row.Link
	if slices.ContainsFunc(cells[:], func(cell string) bool { return !utf8.ValidString(cell) }) {
		return errNotUTF8
	}
	if cells[ownSettings] != "" {
		if err := decodeStrictly([]byte(cells[ownSettings]), l); err != nil {
			return fmt.Errorf("waypost_settings: %w", err)
		}
	}
	l.LongURL = cells[longURL]
	l.Title = cells[title]
	codes, err := codesOf(cells)
	if err != nil {
		return err
	}
	l.Code, l.Domain = codes[0].Code, codes[0].Domain
	row.Extra = codes[1:]
	if l.LongURL == "" && l.SameAs == nil {
		return errors.New("it has no destination")
	}
	var tagsErr, createdErr, expiresErr, clicksErr, startsErr error
	l.Tags, tagsErr = f.tagsOf(cells[tags])
	l.CreatedAt, createdErr = f.dates.parse("created_at", cells[createdAt])
	l.ExpiresAt, expiresErr = f.dates.parse("expires_at", cells[expiresAt])
	l.Clicks, clicksErr = countOf("clicks", cells[clicks])
	limit, limitErr := countOf("max_clicks", cells[maxClicks])
	if limit != nil {
		l.MaxClicks = limit
		if l.Clicks != nil {
			l.Uses = *l.Clicks
		}
	}
	if cells[startsAt] != "" {
		l.StartsAt, startsErr = f.dates.parse("starts_at", cells[startsAt])
	}
	stateErr := takeState(cells, l)
	return cmp.Or(tagsErr, createdErr, expiresErr, clicksErr, limitErr, stateErr, startsErr)
}

// takeState reads the status and password cells. It refuses a link that was banned, or whose
// password is hidden, since importing it would open it to everybody.
func takeState(cells *[fieldCount]string, l *api.Portable) error {
	switch state := strings.ToLower(cells[status]); {
	case among(yes, cells[password]) || strings.HasPrefix(cells[password], "$") && strings.Count(cells[password], "$") > 2 ||
		cells[password] != "" && strings.Trim(cells[password], "*•") == "":
		return errors.New("it has a password, which is not in the file: create it again, with the password")
	case !among(no, cells[banned]) && !among(nothing, cells[banned]) || state == "banned" || state == "blocked":
		return errors.New("it was banned")
	case among([]string{"deleted", "removed", "trashed", "disabled", "inactive", "deactivated"}, state):
		l.Deleted = new(true)
	case state == "active":
		l.Deleted = new(false)
	case among(nothing, state) || among(stillLive, state) || state == "expired" && l.ExpiresAt != nil:
	default:
		return fmt.Errorf("its status %q is not known to be live or deleted: change it, or leave the column out with --columns status=", clip(state))
	}
	if !among(no, cells[password]) && !among(nothing, cells[password]) {
		l.Password = new(cells[password])
	}
	return nil
}

// codesOf gives the row's own code, which can be empty, and then its extra ones.
func codesOf(cells *[fieldCount]string) ([]api.PortableCode, error) {
	own, err := codeOf(cells[shortURL])
	if err != nil {
		return nil, err
	}
	if !among(noCode, cells[code]) {
		given, err := codeOf(cells[code])
		if err != nil {
			return nil, err
		}
		// A spreadsheet turns the code 007 into 7, and leaves the short link alone.
		if _, notNumber := strconv.ParseFloat(given.Code, 64); own.Code == "" || notNumber != nil {
			own = api.PortableCode{Code: given.Code, Domain: cmp.Or(own.Domain, given.Domain)}
		}
	}
	if name := cells[domain]; own.Domain == "" && !among(nothing, name) && name != "DEFAULT" {
		own.Domain = cmp.Or(link.HostOf(name), link.Host(name))
		if own.Domain == "" {
			return nil, fmt.Errorf("domain %q is not a host name", clip(name))
		}
	}
	codes := []api.PortableCode{own}
	for text := range strings.FieldsFuncSeq(cells[extraCodes], func(r rune) bool { return strings.ContainsRune(`,;|[]" `+"\n", r) }) {
		if among(noCode, text) {
			continue
		}
		if len(codes) > parse.MaxItems {
			return nil, fmt.Errorf("it has more than the limit of %d extra codes", parse.MaxItems)
		}
		extra, err := codeOf(text)
		if err != nil {
			return nil, err
		}
		extra.Domain = cmp.Or(extra.Domain, own.Domain)
		if codes[0].Code == "" {
			codes[0] = extra
		} else if !slices.Contains(codes, extra) {
			codes = append(codes, extra)
		}
	}
	return codes, nil
}

// codeOf reads a code, a path or a short link with or without its scheme.
func codeOf(text string) (found api.PortableCode, err error) {
	if among(noCode, text) {
		return found, nil
	}
	if _, rest, hasScheme := strings.Cut(text, "://"); hasScheme {
		text = rest
		if !strings.Contains(strings.TrimRight(text, "/"), "/") {
			return found, fmt.Errorf("the short link %q has no code: a domain's own redirect is its root_url", clip(text))
		}
	}
	if host, path, cut := strings.Cut(strings.TrimRight(text, "/"), "/"); cut && (strings.ContainsAny(host, ".:") || host == "localhost") {
		text = path
		found.Domain = link.Host(host)
		if found.Domain == "" {
			return found, fmt.Errorf("the short link's host %q is not valid", clip(host))
		}
	}
	found.Code = strings.Trim(text, "/")
	if decoded, err := url.PathUnescape(found.Code); err == nil && utf8.ValidString(decoded) {
		found.Code = decoded
	}
	return found, nil
}

func (f *File) tagsOf(cell string) (found []string, err error) {
	if parse.CheckSize([]byte(cell)) != nil {
		return nil, errManyTags
	}
	var items []json.RawMessage
	if err := json.Unmarshal([]byte(cell), &items); err != nil {
		separators := ",;|"
		if f.Layout == "Shlink" {
			separators = "|"
		}
		for tag := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == '\n' || strings.ContainsRune(separators, r) }) {
			tag = strings.TrimSpace(tag)
			if tag != "" {
				found = append(found, tag)
			}
			if len(found) > parse.MaxItems {
				return nil, errManyTags
			}
		}
		return found, nil
	}
	for _, item := range items {
		var tag struct{ Name string }
		err := json.Unmarshal(item, &tag.Name)
		if err != nil {
			err = json.Unmarshal(item, &tag)
		}
		if err != nil {
			return nil, fmt.Errorf("the tag %s is not text", clip(string(item)))
		}
		found = append(found, tag.Name)
	}
	return found, nil
}

func countOf(name, cell string) (*uint64, error) {
	if among(nothing, cell) {
		return nil, nil
	}
	if n, err := strconv.ParseFloat(cell, 64); err == nil && strings.ContainsAny(cell, "eE") && n >= 0 && n < 1<<53 && n == math.Trunc(n) {
		return new(uint64(n)), nil
	}
	if match := wholeNumber.FindStringSubmatch(norm.NFKC.String(cell)); match != nil {
		count, err := strconv.ParseUint(strings.Join(strings.FieldsFunc(match[1], func(r rune) bool { return r < '0' || r > '9' }), ""), 10, 64)
		if err == nil {
			return &count, nil
		}
	}
	return nil, fmt.Errorf("%s %q is not a whole number", name, clip(cell))
}
