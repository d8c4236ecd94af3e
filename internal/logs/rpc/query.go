package rpc

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"
	"google.golang.org/protobuf/proto"

	"waypost/internal/base/giveway"
)

// A query's headers. A server of an earlier release ignores them, and its callers send none.
const (
	idHeader     = "Waypost-Query"
	callerHeader = "Waypost-Caller"
	// timeoutHeader is a duration, so that the two clocks need not agree.
	timeoutHeader     = "Waypost-Timeout"
	alternativeHeader = "Waypost-Alternative"
)

const (
	// cancelSuffix makes the subject on which every server hears the ids of abandoned queries.
	cancelSuffix = ".cancel"
	// answerTime is how long before the caller's deadline a handler must stop, so that its refusal still arrives.
	answerTime = 250 * time.Millisecond
)

// Ask is Call for a request that changes nothing. Its handler learns which owner is calling, and
// is cancelled when ctx ends.
func Ask(ctx context.Context, conn *nats.Conn, subject, caller string, query, answer proto.Message) error {
	id := nuid.Next()
	deadline, _ := ctx.Deadline()
	header := nats.Header{
		idHeader:      {id},
		callerHeader:  {caller},
		timeoutHeader: {(time.Until(deadline) - answerTime).String()},
	}
	if HasAlternative(ctx) {
		header.Set(alternativeHeader, "true")
	}
	err := call(ctx, conn, &nats.Msg{Subject: subject, Header: header}, query, answer)
	if err != nil && ctx.Err() != nil {
		_ = conn.Publish(subject+cancelSuffix, []byte(id)) // If this is lost, the timeout ends the query.
	}
	return err
}

type callerKey struct{}

// Caller is the owner that a handler's query came from, or "" if it was not sent by Ask.
func Caller(ctx context.Context) string {
	caller, _ := ctx.Value(callerKey{}).(string)
	return caller
}

type alternativeKey struct{}

// WithAlternative has Ask tell the handler that the caller will ask another server if this one refuses.
func WithAlternative(ctx context.Context) context.Context {
	return context.WithValue(ctx, alternativeKey{}, true)
}

// HasAlternative reports whether a handler should refuse rather than give an answer that is out of date.
func HasAlternative(ctx context.Context) bool { return ctx.Value(alternativeKey{}) != nil }

// queries lets callers cancel what they have asked a server.
type queries struct {
	mu      sync.Mutex
	running map[string]context.CancelFunc
	// A cancellation can overtake its query, so the latest ones are kept, in two generations.
	abandoned, abandonedBefore map[string]bool
}

func newQueries() *queries {
	return &queries{running: map[string]context.CancelFunc{}, abandoned: map[string]bool{}}
}

// begin gives a request the context that its headers ask for. end must be called.
func (q *queries) begin(ctx context.Context, header nats.Header) (_ context.Context, end func()) {
	id := header.Get(idHeader)
	timeout, err := time.ParseDuration(header.Get(timeoutHeader))
	if id == "" || err != nil {
		return context.WithTimeout(ctx, handlerTimeout)
	}
	caller := header.Get(callerHeader)
	ctx = context.WithValue(giveway.For(ctx, caller), callerKey{}, caller)
	if header.Get(alternativeHeader) != "" {
		ctx = WithAlternative(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, min(timeout, handlerTimeout))
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.abandoned[id] || q.abandonedBefore[id] {
		cancel()
	}
	q.running[id] = cancel
	return ctx, func() {
		cancel()
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.running, id)
	}
}

func (q *queries) cancel(message *nats.Msg) {
	id := string(message.Data)
	q.mu.Lock()
	defer q.mu.Unlock()
	if cancel, running := q.running[id]; running {
		cancel()
		return
	}
	if len(q.abandoned) == maxWaiting {
		q.abandonedBefore = q.abandoned
		q.abandoned = map[string]bool{}
	}
	q.abandoned[id] = true
}
