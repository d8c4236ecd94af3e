// Package problem defines errors whose message is meant for the API's caller. Their HTTP status
// and field name survive the trip from a role, over NATS, to the API.
package problem

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Error is a refusal or failure whose message is safe to show to the caller.
type Error struct {
	Status     int    // an HTTP status
	Field      string // the request field at fault, if any, as the API names it
	Message    string
	RetryAfter time.Duration
	// NextCursor is where a reader can go on despite the problem. It does not cross NATS.
	NextCursor string
}

func (e *Error) Error() string { return e.Message }

// New makes a problem with any status.
func New(status int, field, format string, args ...any) *Error {
	return &Error{Status: status, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Invalid is a 422 for the value of a field.
func Invalid(field, format string, args ...any) *Error {
	return New(http.StatusUnprocessableEntity, field, format, args...)
}

// NotFound is a 404: the thing does not exist, or is another owner's. Never use it for a failed lookup.
func NotFound(format string, args ...any) *Error {
	return New(http.StatusNotFound, "", format, args...)
}

// Forbidden is a 403: the caller may not do this.
func Forbidden(format string, args ...any) *Error {
	return New(http.StatusForbidden, "", format, args...)
}

// Conflict is a 409: the current state does not allow this.
func Conflict(field, format string, args ...any) *Error {
	return New(http.StatusConflict, field, format, args...)
}

// Unavailable is a 503: a temporary failure, so a retry may work.
func Unavailable(format string, args ...any) *Error {
	e := New(http.StatusServiceUnavailable, "", format, args...)
	e.RetryAfter = time.Second
	return e
}

// As returns the problem in err's chain, or nil.
func As(err error) *Error {
	found, _ := errors.AsType[*Error](err)
	return found
}
