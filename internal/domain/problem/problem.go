// Package problem is the error that a person is meant to read. It keeps its
// status and field on the way from a role, over NATS, to the API.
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
}

func (e *Error) Error() string { return e.Message }

// New makes a problem with any status.
func New(status int, field, format string, args ...any) *Error {
	return &Error{Status: status, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses the value of a field.
func Invalid(field, format string, args ...any) *Error {
	return New(http.StatusUnprocessableEntity, field, format, args...)
}

// NotFound says that a thing certainly does not exist, or is someone else's.
func NotFound(format string, args ...any) *Error {
	return New(http.StatusNotFound, "", format, args...)
}

// Forbidden refuses what the caller's key may not do.
func Forbidden(format string, args ...any) *Error {
	return New(http.StatusForbidden, "", format, args...)
}

// Conflict refuses what the current state rules out.
func Conflict(field, format string, args ...any) *Error {
	return New(http.StatusConflict, field, format, args...)
}

// Unavailable says that the answer cannot be had now, and that a retry may work.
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
