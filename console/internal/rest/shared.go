package rest

import (
	"net/http"

	"waypost/internal/domain/access"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
)

const (
	shareScheme = "share"
	// waitingReaders is how many of one share's requests can wait for their turn.
	waitingReaders = 64
)

// shareReads keeps one share's crowd from filling the lines in which its owner's other shares wait.
var shareReads = budget.Limit{What: "requests of one share at once", Value: 4}

func newReaderQueue() *budget.Queue {
	return budget.Unrecorded.Queue(shareReads, budget.EveryOwner, waitingReaders)
}

// securityOf describes the token that an action needs.
func securityOf(action access.Action) []map[string][]string {
	if action == access.ReadShared {
		return []map[string][]string{{shareScheme: {}}}
	}
	return keyScopes(action)
}

// forReader rewords a refusal for a share's reader, since the usual words name regions, flags and the owner's state.
func forReader(refused *refusal) *refusal {
	switch {
	case refused.Status == http.StatusUnauthorized:
		return newRefusal(control.ErrNoShare)
	case refused.Status == http.StatusTooManyRequests:
		busy := problem.New(refused.Status, "", "too many people are reading these stats: try again in a moment")
		busy.RetryAfter = refused.retryAfter
		return newRefusal(busy)
	case refused.Status >= http.StatusInternalServerError:
		return newRefusal(problem.Unavailable("these stats cannot be read now; try again"))
	}
	return refused
}

// AddPage serves a page that needs no key.
func (a *API) AddPage(path string, page http.Handler) { a.mux.Handle("GET "+path, compressed(page)) }
