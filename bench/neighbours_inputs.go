package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/testing/rig"
)

// excess is one way for the first owner to overdo it.
type excess struct {
	name, about string
	// want is what the first owner should get.
	want string
	// prepare does what is not to be measured.
	prepare                     func(context.Context, *firstOwner, turn) (excessRun, error)
	needsClicks, needsHeavyLink bool
}

var excesses = []excess{
	{name: "wide-workbook", about: "a workbook of 3,000 rows that reach column XFD, each second", want: "imported or refused", prepare: wideWorkbooks},
	{name: "huge-cell", about: "a workbook with one cell of 600 MiB, each second", want: "refused", prepare: hugeCells},
	{name: "empty-items", about: "a bulk call of 6.9 million `{}`, each second", want: "refused", prepare: emptyItems},
	{name: "edits", about: "title edits of a link with 800 KB of rules, on 4 connections", want: "200 or 429", prepare: heavyEdits, needsHeavyLink: true},
	{name: "history", about: "six reads at once of that link's history, each second", want: "200 or 429", prepare: heavyHistory, needsHeavyLink: true},
	{name: "stats", about: "60 abandoned calls for the stats of 120,000 clicked links", want: "no answer, 200 or 429", prepare: abandonedStats, needsClicks: true},
	{name: "limited-link", about: "up to 4,000 visits a second to a link with `max_clicks`", want: "all served, exactly", prepare: limitedCrowd},
	{name: "password-link", about: "40 visitors a second with the right password", want: "all redirected", prepare: passwordCrowd},
	{name: "password-bulk", about: "a bulk create of 200 links with passwords", want: "all created", prepare: passwordBulk},
	{name: "stalled-uploads", about: "four uploads that stall, whose key is then revoked", want: "all ended", prepare: stalledUploads},
	{name: "one-item-bulk", about: "bulk calls of one item each, on 32 connections", want: "held to `--create-rate`", prepare: oneItemBulks},
	{name: "erase", about: "an admin erases 100 links", want: "all erased", prepare: linkErasures},
}

// turn is the time in which inputs start calls.
type turn struct {
	length time.Duration
	// together means that the inputs compete for the first owner's share.
	together bool
}

// served reports whether every answer was a 429 or one of the statuses. An input that has its owner's
// whole share must also have got past the 429s, or it has tested nothing.
func (t turn) served(answers statusCounts, statuses ...int) bool {
	if answers.only(http.StatusTooManyRequests) {
		return t.together
	}
	return answers.only(append(statuses, http.StatusTooManyRequests)...)
}

// excessRun sends an input, and returns once its last call has ended.
type excessRun func(context.Context) excessOutcome

// excessOutcome is what the first owner got.
type excessOutcome struct {
	got   string
	right bool
	// slowestRefusal is zero unless the input was refused for its size.
	slowestRefusal time.Duration
}

// firstOwner has an ordinary write key.
type firstOwner struct {
	system     *rig.System
	api, admin *client.Client
	visitors   *visitorPool
	// serial makes titles and codes differ.
	serial atomic.Int64
}

func newFirstOwner(system *rig.System, key string) *firstOwner {
	const firstVisitor = 1 << 22 // beyond the second owner's visitors
	return &firstOwner{
		system: system, api: pooledClient(system, key), admin: pooledClient(system, system.AdminKey), visitors: newVisitorPool(system, firstVisitor),
	}
}

// statusOfCall is the status of a call that returned err.
func statusOfCall(err error) int {
	if err == nil {
		return http.StatusOK
	}
	return client.Status(err)
}

func secondsSince(began time.Time) string { return fmt.Sprintf("%.1f s", time.Since(began).Seconds()) }
