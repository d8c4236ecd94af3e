package shlink

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"

	"waypost/internal/domain/problem"
)

const errorTypes = "https://shlink.io/api/error/"

// shlinkNames are the names in Shlink's API of the fields that the service can refuse.
var shlinkNames = map[string]string{
	"long_url": "longUrl", "alias": "customSlug", "starts_at": "validSince", "expires_at": "validUntil", "max_clicks": "maxVisits",
	"reuse": "findIfExists", "rules": "redirectRules", "q": "searchTerm", "tag": "tags",
	"root_url": "baseUrlRedirect", "not_found_url": "invalidShortUrlRedirect",
}

// quoteOrName matches a quotation, which is the user's text, or else a name such as expires_at.
var quoteOrName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\w+_\w+`)

func withShlinkNames(message string) string {
	return quoteOrName.ReplaceAllStringFunc(message, func(match string) string { return cmp.Or(shlinkNames[match], match) })
}

// failure is an error in Shlink's form.
type failure struct {
	status int
	// kind ends the error's type. It is empty if Shlink has none for it.
	kind, detail string
	members      map[string]any
}

func (f *failure) Error() string { return f.detail }

func (f *failure) write(w http.ResponseWriter) {
	document := map[string]any{"type": "about:blank", "title": http.StatusText(f.status), "status": f.status, "detail": f.detail}
	if f.kind != "" {
		document["type"] = errorTypes + f.kind
	}
	maps.Copy(document, f.members)
	writeJSON(w, f.status, "application/problem+json", document)
}

func refuse(w http.ResponseWriter, r *http.Request, cause *problem.Error) {
	failureOf(r, cause).write(w)
}

// refuseAsAsked is refuse for the one route that can answer in plain text.
func refuseAsAsked(w http.ResponseWriter, r *http.Request, cause *problem.Error) {
	failed := failureOf(r, cause)
	if wantsText(r) {
		writeText(w, failed.status, failed.detail)
		return
	}
	failed.write(w)
}

func failureOf(r *http.Request, cause *problem.Error) *failure {
	failed := &failure{status: cause.Status, detail: cause.Message}
	switch cause.Status {
	case http.StatusUnauthorized:
		failed.kind = "invalid-api-key"
		switch cause.Field {
		case keyHeader:
			failed.kind, failed.members = "missing-authentication", map[string]any{"expectedHeaders": []string{keyHeader}}
		case "apiKey":
			failed.kind, failed.members = "missing-authentication", map[string]any{"param": cause.Field}
		}
	case http.StatusForbidden:
		if strings.HasSuffix(r.Pattern, "/tags") {
			failed.kind = "forbidden-tag-operation"
		}
	case http.StatusNotFound:
		failed.kind = "not-found"
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		if cause.Status == http.StatusBadRequest && cause.Field == "body" {
			failed.kind = "malformed-request-body"
			break
		}
		field, _, _ := strings.Cut(cause.Field, "[")
		if name, differs := shlinkNames[field]; differs {
			if after, named := strings.CutPrefix(cause.Message, field); named {
				failed.detail = name + after
			}
			field = name
		}
		failed.detail = withShlinkNames(failed.detail)
		failed.status, failed.kind = http.StatusBadRequest, "invalid-data"
		failed.members = map[string]any{"invalidElements": []string{field}}
	}
	return failed
}

func unsupported(field, why string) error {
	return problem.Invalid(field, "%s is not supported: %s", field, why)
}

func newFailure(status int, kind string, members map[string]any, format string, args ...any) *failure {
	return &failure{status: status, kind: kind, members: members, detail: fmt.Sprintf(format, args...)}
}
