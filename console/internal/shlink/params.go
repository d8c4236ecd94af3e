package shlink

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"waypost/internal/domain/problem"
	"waypost/internal/domain/shlinkrule"
)

const everyItem = -1

func formatTime(at *time.Time) *string {
	if at == nil {
		return nil
	}
	return new(shlinkrule.FormatTime(*at))
}

// parseTime gives nil for "".
func parseTime(field, text string) (*time.Time, error) {
	if text == "" {
		return nil, nil
	}
	if at, valid := shlinkrule.ParseTime(text); valid {
		return &at, nil
	}
	return nil, problem.Invalid(field, "%s has %.64q, which is not a time such as 2030-01-31T18:00:00+00:00", field, text)
}

// query reads a request's parameters, and keeps the first fault. An empty value counts as not given.
type query struct {
	unread url.Values
	fault  error
}

func queryOf(r *http.Request) *query { return &query{unread: withoutIndexes(r.Form)} }

var listIndex = regexp.MustCompile(`\[\d+\]$`)

// withoutIndexes gives tags[0] and tags[1], which is how PHP writes a list, as two values of tags[].
func withoutIndexes(fields url.Values) url.Values {
	byIndex := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	merged := url.Values{}
	for _, field := range slices.SortedFunc(maps.Keys(fields), byIndex) {
		name := listIndex.ReplaceAllString(field, "[]")
		merged[name] = append(merged[name], fields[field]...)
	}
	return merged
}

// check reports the first fault, or a parameter that nothing has read, since ignoring it would change the answer.
func (q *query) check() error {
	for _, name := range slices.Sorted(maps.Keys(q.unread)) {
		if len(q.values(name)) > 0 {
			q.fail(problem.Invalid("query", "the parameter %.24q is not supported on this route", name))
		}
	}
	return q.fault
}

func (q *query) fail(err error) { q.fault = cmp.Or(q.fault, err) }

func (q *query) values(name string) (values []string) {
	for _, value := range q.unread[name] {
		if !utf8.ValidString(value) {
			q.fail(problem.Invalid("query", "the parameter %.24q is not valid UTF-8", name))
		} else if value != "" {
			values = append(values, value)
		}
	}
	delete(q.unread, name)
	return values
}

func (q *query) list(name string) []string {
	if len(q.values(name)) > 0 {
		q.fail(problem.Invalid(name, "%s is a list: write %s[]", name, name))
	}
	return q.values(name + "[]")
}

func (q *query) text(name string) string {
	values := q.values(name)
	if len(values) > 1 {
		q.fail(problem.Invalid(name, "%s is given more than once", name))
	}
	return cmp.Or(values...)
}

// choice gives one of the choices, the first by default.
func (q *query) choice(name string, choices ...string) string {
	value := cmp.Or(q.text(name), choices[0])
	if !slices.Contains(choices, value) {
		q.fail(problem.Invalid(name, "%s must be one of %s", name, strings.Join(choices, ", ")))
	}
	return value
}

func (q *query) flag(name string) bool {
	value, err := strconv.ParseBool(cmp.Or(q.text(name), "false"))
	if err != nil {
		q.fail(problem.Invalid(name, "%s must be true or false", name))
	}
	return value
}

func (q *query) time(name string) *time.Time {
	at, err := parseTime(name, q.text(name))
	q.fail(err)
	return at
}

// order reads orderBy, which is a field and a direction as in title-ASC. A field that is not
// among fields sorts by fallback, or is refused if that is nil.
func order[T any](q *query, fields map[string]func(a, b T) int, usual string, fallback func(a, b T) int) func(a, b T) int {
	field, direction, _ := strings.Cut(cmp.Or(q.text("orderBy"), usual), "-")
	compare, known := fields[field]
	if !known {
		compare = fallback
	}
	if compare == nil || !slices.Contains([]string{"", "ASC", "DESC"}, direction) {
		q.fail(problem.Invalid("orderBy", "orderBy must be one of %s, and then -ASC or -DESC", strings.Join(slices.Sorted(maps.Keys(fields)), ", ")))
	}
	if direction == "DESC" {
		return func(a, b T) int { return compare(b, a) }
	}
	return compare
}

// paging is the page that a request asks for.
type paging struct{ number, size int }

func (q *query) paging(usualSize int) paging {
	number, err := strconv.ParseInt(cmp.Or(q.text("page"), "1"), 10, 32)
	if err != nil || number < 1 {
		q.fail(problem.Invalid("page", "page must be a whole number from 1"))
	}
	size, err := strconv.ParseInt(cmp.Or(q.text("itemsPerPage"), strconv.Itoa(usualSize)), 10, 32)
	if err != nil || size < everyItem {
		q.fail(problem.Invalid("itemsPerPage", "itemsPerPage must be a whole number from 1, or 0 or -1 for all"))
	}
	return paging{number: int(number), size: cmp.Or(int(size), everyItem)}
}

type page[T any] struct {
	Data       []T        `json:"data"`
	Pagination pagination `json:"pagination"`
}

type pagination struct {
	CurrentPage        int `json:"currentPage"`
	PagesCount         int `json:"pagesCount"`
	ItemsPerPage       int `json:"itemsPerPage"`
	ItemsInCurrentPage int `json:"itemsInCurrentPage"`
	TotalItems         int `json:"totalItems"`
}

// sizeAmong is the size of a page in a list of total items.
func (p paging) sizeAmong(total int) int {
	if p.size == everyItem {
		return max(total, 1)
	}
	return p.size
}

// offset is how many items come before the page. It stops at the largest int.
func (p paging) offset(size int) int { return int(min(int64(p.number-1)*int64(size), math.MaxInt)) }

func pageOf[T any](all []T, asked paging) page[T] {
	size := asked.sizeAmong(len(all))
	rest := all[min(asked.offset(size), len(all)):]
	return newPage(rest[:min(size, len(rest))], asked, len(all))
}

func newPage[T any](items []T, asked paging, total int) page[T] {
	size := asked.sizeAmong(total)
	return page[T]{Data: append([]T{}, items...), Pagination: pagination{
		CurrentPage: asked.number, PagesCount: 1 + max(total-1, 0)/size, ItemsPerPage: size, ItemsInCurrentPage: len(items), TotalItems: total,
	}}
}
