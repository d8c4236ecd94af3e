// Package budget shares what a process has between owners, so that one owner's work costs the others
// next to nothing. A Rate bounds how fast an owner spends, and a Queue how much it holds at once.
package budget

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"waypost/internal/domain/problem"
)

// Unit says how a limit is written.
type Unit int

// The units.
const (
	Count Unit = iota
	Bytes
	// Time is counted in nanoseconds, as a time.Duration is.
	Time
)

// Limit is one bound on one owner, or on one link's visitors.
type Limit struct {
	// Name is the flag that sets it, without dashes, and its label in metrics.
	Name string
	// What completes "the limit of 100 ...".
	What  string
	Unit  Unit
	Value float64
}

// Amount writes the value as its flag takes it.
func (l Limit) Amount() string {
	switch l.Unit {
	case Bytes:
		return humanize.IBytes(uint64(l.Value))
	case Time:
		return time.Duration(l.Value).String()
	}
	return strconv.FormatFloat(l.Value, 'f', -1, 64)
}

// String names the limit for a refusal.
func (l Limit) String() string {
	return fmt.Sprintf("the limit of %s %s (--%s)", l.Amount(), l.What, l.Name)
}

// Budgets holds a process's limits, and remembers whom they have slowed. It is safe for concurrent use.
// A nil Budgets has the default limits and remembers nothing.
type Budgets struct {
	values map[string]float64
	record *record
}

// Unrecorded makes the queues and rates that are not an owner's limit, such as those keyed by a link or a
// visitor's address. They stay out of the record, which names owners.
var Unrecorded *Budgets

// New makes budgets. values replaces the defaults of the limits that it names.
func New(values map[string]float64) *Budgets {
	return &Budgets{values: values, record: newRecord()}
}

// Get is a limit with the value that the operator has set.
func (b *Budgets) Get(limit Limit) Limit {
	if b == nil {
		return limit
	}
	if value, set := b.values[limit.Name]; set {
		limit.Value = value
	}
	return limit
}

// Refuse records that an owner is over a limit, and returns the 429 for it.
func (b *Budgets) Refuse(owner string, limit Limit, retryAfter time.Duration) *problem.Error {
	b.Note(owner, limit, Refused)
	refusal := problem.New(http.StatusTooManyRequests, "", "this owner has reached %s", limit)
	refusal.RetryAfter = retryAfter
	return refusal
}
