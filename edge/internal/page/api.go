package page

import (
	"encoding/json"
	"strconv"
)

// NoAPI is for a client of YOURLS or Shlink that calls the short domain.
var NoAPI = apiError(404, "This address serves only short links", "Call the API at the dashboard's address, or ask the operator to route this path there.")

// apiError is a page whose plain form is JSON, with the members of both Shlink's errors and YOURLS's.
func apiError(status int, title, advice string) *Page {
	p := newPage(status, title, advice)
	message := title + ". " + advice
	// Cannot fail: it holds only strings and numbers.
	p.text, _ = json.Marshal(map[string]any{
		"type": "about:blank", "title": title, "status": status, "detail": message,
		"errorCode": strconv.Itoa(status), "message": message,
	})
	p.textType = "application/json"
	return p
}
