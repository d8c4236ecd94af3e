package rest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

const (
	problemType = "application/problem+json"
	// statusCallerLeft is nginx's. It keeps abandoned requests out of the count of failures.
	statusCallerLeft = 499
)

// refusal is a problem document in the shapes that huma asks of an error.
type refusal struct {
	api.Problem
	retryAfter time.Duration
}

func newRefusal(cause *problem.Error) *refusal {
	return &refusal{retryAfter: cause.RetryAfter, Problem: api.Problem{
		Type: "about:blank", Title: http.StatusText(cause.Status), Status: cause.Status, Detail: cause.Message, Field: cause.Field,
		NextCursor: cause.NextCursor,
	}}
}

// refusalOf words an error for the request's principal.
func (a *API) refusalOf(ctx context.Context, err error) *refusal {
	refused := a.explain(ctx, err)
	e, admitted := ctx.Value(exchangeKey{}).(*exchange)
	if admitted && e.who.Share != nil {
		return forReader(refused)
	}
	return refused
}

// explain hides an unexpected error from the caller, since it can name hosts and paths.
func (a *API) explain(ctx context.Context, err error) *refusal {
	if errors.Is(context.Cause(ctx), errRevoked) {
		return newRefusal(errRevoked)
	}
	// A read that times out ends the context too.
	status := problem.Status(err)
	if ctx.Err() != nil && status != http.StatusRequestTimeout && status != http.StatusRequestEntityTooLarge {
		return newRefusal(problem.New(statusCallerLeft, "", "the caller closed the connection"))
	}
	if cause := problem.As(err); cause != nil {
		return newRefusal(cause)
	}
	a.logger.Warn("request failed", "error", err)
	return newRefusal(problem.Unavailable("a server that this needs did not answer; try again"))
}

// Problem is the document for an error that is only part of an answer.
func (a *API) Problem(ctx context.Context, err error) *api.Problem {
	return &a.refusalOf(ctx, err).Problem
}

func (r *refusal) GetStatus() int                 { return r.Status }
func (r *refusal) ContentType(string) string      { return problemType }
func (r *refusal) ErrorDetail() *huma.ErrorDetail { return &huma.ErrorDetail{Value: r} }

func (r *refusal) header() http.Header {
	header := http.Header{}
	if r.retryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int((r.retryAfter+time.Second-1)/time.Second)))
	}
	if r.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	return header
}

func (r *refusal) write(w http.ResponseWriter) {
	for name, values := range r.header() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(r) // fails only if the caller has gone
}

// rewordValidation gives huma's own refusals the shape of all others. It reports the last fault,
// since huma takes the status from that one.
func rewordValidation(_ huma.Context, _ string, body any) (any, error) {
	model, isModel := body.(*huma.ErrorModel)
	if !isModel {
		return body, nil
	}
	cause := problem.New(model.Status, "", "%s", model.Detail)
	if len(model.Errors) > 0 {
		fault := model.Errors[len(model.Errors)-1]
		if ours, isOurs := fault.Value.(*refusal); isOurs {
			return ours, nil
		}
		_, cause.Field, _ = strings.Cut(fault.Location, ".")
		cause.Message = cause.Field + ": " + fault.Message
	}
	return newRefusal(cause), nil
}
