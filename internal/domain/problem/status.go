package problem

import "net/http"

// Status is the HTTP status of an outcome. An error that is not an Error counts as temporary.
func Status(err error) int {
	if err == nil {
		return http.StatusOK
	}
	if refusal := As(err); refusal != nil {
		return refusal.Status
	}
	return http.StatusServiceUnavailable
}
