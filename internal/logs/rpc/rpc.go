// Package rpc carries protobuf requests between roles over NATS. A refusal crosses as a
// problem.Error, so that its status and cause reach the user.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// Subjects. A command goes on the connection of the origin that must decide it, and a query on the
// local region's.
const (
	Commands = "waypost.commands"
	Stats    = "waypost.stats"
	List     = "waypost.list"
	Route    = "waypost.route"
	// Webhooks goes on the connection of the webhooks' home.
	Webhooks = "waypost.webhooks"
)

const processMark = ".at."

// At is where one process takes the requests that any of them takes on shared.
func At(shared, process string) string { return shared + processMark + process }

// groupOf is the queue group that shares a subject's requests. One process's subject has none: when the process leaves
// a silent server, its subscription there lingers for seconds, and in a group would get half of the requests.
func groupOf(subject string) string {
	if strings.Contains(subject, processMark) {
		return ""
	}
	return "waypost"
}

// ErrNoAnswer means that nobody answered in time. The request may have been carried out.
var ErrNoAnswer = errors.New("no answer")

const (
	handlerTimeout = 30 * time.Second
	drainTimeout   = time.Second
	maxWaiting     = 8192
	maxWaitingSize = 64 << 20
)

// Call sends a request and fills in the response. ctx must have a deadline.
func Call(ctx context.Context, conn *nats.Conn, subject string, request, response proto.Message) error {
	return call(ctx, conn, &nats.Msg{Subject: subject}, request, response)
}

func call(ctx context.Context, conn *nats.Conn, message *nats.Msg, request, response proto.Message) error {
	data, err := proto.Marshal(request)
	if err != nil {
		return problem.Invalid("", "the request cannot be encoded: %v", err)
	}
	message.Data = data
	reply, err := conn.RequestMsgWithContext(ctx, message)
	if errors.Is(err, nats.ErrMaxPayload) {
		return problem.New(http.StatusRequestEntityTooLarge, "", "the request is larger than %d bytes", conn.MaxPayload())
	}
	if err != nil {
		return fmt.Errorf("%w on %s: %w", ErrNoAnswer, message.Subject, err)
	}
	var envelope pb.Response
	if err := proto.Unmarshal(reply.Data, &envelope); err != nil {
		return fmt.Errorf("decode the answer on %s: %w", message.Subject, err)
	}
	if refusal := envelope.GetProblem(); refusal != nil {
		return &problem.Error{
			Status: int(refusal.GetStatus()), Field: refusal.GetField(), Message: refusal.GetMessage(),
			RetryAfter: time.Duration(refusal.GetRetryAfterSeconds()) * time.Second,
		}
	}
	return proto.Unmarshal(envelope.GetBody(), response)
}

// Server answers on one subject. NATS gives each request to one of the servers that listen there.
type Server struct {
	conn         *nats.Conn
	subscription *nats.Subscription
	cancels      *nats.Subscription
	queries      *queries
	concurrency  int
	logger       *slog.Logger
	handle       func(context.Context, []byte) (proto.Message, error)
}

// Listen subscribes at once, or when NATS is back; requests wait until Run.
func Listen[Request any, Pointer interface {
	*Request
	proto.Message
}, Response proto.Message](conn *nats.Conn, subject string, concurrency int, logger *slog.Logger,
	handle func(context.Context, Pointer) (Response, error),
) (*Server, error) {
	queries := newQueries()
	cancels, err := conn.Subscribe(subject+cancelSuffix, queries.cancel)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", subject, err)
	}
	subscription, err := conn.QueueSubscribeSync(subject, groupOf(subject))
	if err == nil {
		err = subscription.SetPendingLimits(maxWaiting, maxWaitingSize)
	}
	if err != nil {
		_ = cancels.Unsubscribe() // It fails only on a closed connection.
		return nil, fmt.Errorf("listen on %s: %w", subject, err)
	}
	_ = conn.Flush() // It fails in an outage, after which the connection subscribes again by itself.
	return &Server{
		conn: conn, subscription: subscription, cancels: cancels, queries: queries,
		concurrency: concurrency, logger: logger.With("subject", subject),
		handle: func(ctx context.Context, data []byte) (proto.Message, error) {
			request := Pointer(new(Request))
			if err := proto.Unmarshal(data, request); err != nil {
				return nil, fmt.Errorf("decode a request: %w", err)
			}
			return handle(ctx, request)
		},
	}, nil
}

// Run answers until ctx ends. Before it returns, it answers the requests that were already sent to it.
func (s *Server) Run(ctx context.Context) error {
	defer func() { _ = s.cancels.Unsubscribe() }() // It fails only on a closed connection.
	var running sync.WaitGroup
	defer running.Wait()
	// Workers are reused, since a new goroutine would grow its stack again for each request.
	work := make(chan *nats.Msg)
	workers := 0
	defer close(work)
	begin := func(request *nats.Msg) {
		select {
		case work <- request:
			return
		default:
		}
		if workers < s.concurrency {
			workers++
			running.Go(func() {
				for request := range work {
					s.answer(context.WithoutCancel(ctx), request)
				}
			})
		}
		work <- request
	}
	for ctx.Err() == nil {
		request, err := s.subscription.NextMsgWithContext(ctx)
		switch {
		case err == nil:
			begin(request)
		case errors.Is(err, nats.ErrSlowConsumer):
			s.logger.Warn("overloaded: requests were dropped")
		case ctx.Err() == nil:
			return fmt.Errorf("receive on %s: %w", s.subscription.Subject, err)
		}
	}
	if err := s.subscription.Drain(); err != nil {
		return ctx.Err()
	}
	for {
		request, err := s.subscription.NextMsg(drainTimeout)
		if err != nil {
			return ctx.Err()
		}
		begin(request)
	}
}

func (s *Server) answer(ctx context.Context, request *nats.Msg) {
	ctx, end := s.queries.begin(ctx, request.Header)
	defer end()
	body, err := s.call(ctx, request.Data)
	if errors.Is(ctx.Err(), context.Canceled) {
		return // The caller has left.
	}
	envelope := &pb.Response{Body: body}
	if err != nil {
		envelope = &pb.Response{Problem: s.refusal(err)}
	}
	data, err := proto.Marshal(envelope)
	if err == nil {
		err = request.Respond(data)
	}
	if err != nil {
		s.logger.Warn("could not answer", "error", err)
	}
}

func (s *Server) call(ctx context.Context, data []byte) (body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	response, err := s.handle(ctx, data)
	if err != nil {
		return nil, err
	}
	body, err = proto.Marshal(response)
	if int64(len(body)) > s.conn.MaxPayload()-64 {
		return nil, problem.Invalid("", "the answer is larger than %d bytes: ask for less", s.conn.MaxPayload())
	}
	return body, err
}

// refusal hides an unexpected error from the user, since it can name hosts and paths.
func (s *Server) refusal(err error) *pb.Problem {
	refusal, expected := errors.AsType[*problem.Error](err)
	if !expected {
		s.logger.Warn("request failed", "error", err)
		return &pb.Problem{
			Status: http.StatusServiceUnavailable, RetryAfterSeconds: 1,
			Message: "a server that this needs did not answer; try again",
		}
	}
	return &pb.Problem{
		Status: uint32(refusal.Status), Field: refusal.Field, Message: refusal.Message,
		RetryAfterSeconds: uint32((refusal.RetryAfter + time.Second - 1) / time.Second),
	}
}
