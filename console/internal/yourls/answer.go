package yourls

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"waypost/internal/domain/problem"
)

// answer holds what each of the formats shows.
type answer struct {
	status int
	fields object // for JSON and XML
	simple string // for plain text
}

// object keeps its fields in order, since clients read link_1, link_2 and so on as they come.
type object []field

// field has a name that never comes from a user. Its value is a string, a uint64 or an object.
type field struct {
	name  string
	value any
}

func (o object) writeJSON(out *bytes.Buffer) {
	out.WriteByte('{')
	for i, f := range o {
		if i > 0 {
			out.WriteByte(',')
		}
		fmt.Fprintf(out, "%q:", f.name)
		if inner, isObject := f.value.(object); isObject {
			inner.writeJSON(out)
		} else {
			encoded, _ := json.Marshal(f.value) // Cannot fail on a string or a number.
			out.Write(encoded)
		}
	}
	out.WriteByte('}')
}

func (o object) writeXML(out *bytes.Buffer) {
	for _, f := range o {
		fmt.Fprintf(out, "<%s>", f.name)
		if inner, isObject := f.value.(object); isObject {
			inner.writeXML(out)
		} else {
			_ = xml.EscapeText(out, fmt.Append(nil, f.value)) // A buffer takes every write.
		}
		fmt.Fprintf(out, "</%s>", f.name)
	}
}

// write chooses the format as YOURLS does: XML if none is named, and plain text for an unknown one.
func (a answer) write(w http.ResponseWriter, form url.Values) {
	var body bytes.Buffer
	mediaType := "text/plain"
	switch format := form.Get("format"); {
	case format == "json" || format == "jsonp": // JSONP only ever gets a refusal.
		mediaType = "application/json"
		a.fields.writeJSON(&body)
	case format == "xml" || !form.Has("format"):
		mediaType = "application/xml"
		body.WriteString(xml.Header)
		object{{"root", a.fields}}.writeXML(&body)
		body.WriteByte('\n')
	default:
		body.WriteString(a.simple)
	}
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.WriteHeader(a.status)
	_, _ = w.Write(body.Bytes()) // fails only if the caller has gone
}

// refuse writes YOURLS's general form of an error, with the status that YOURLS has for its cause.
func refuse(w http.ResponseWriter, r *http.Request, cause *problem.Error) {
	status := cause.Status
	switch status {
	case http.StatusUnauthorized:
		status = http.StatusForbidden
	case http.StatusConflict, http.StatusUnprocessableEntity:
		status = http.StatusBadRequest
	}
	fields := object{{"message", cause.Message}, {"errorCode", strconv.Itoa(status)}}
	if status == http.StatusForbidden {
		fields = append(fields, field{"callback", ""}) // YOURLS has it on a failed sign-in, even without JSONP.
	}
	answer{status: status, fields: fields, simple: cause.Message}.write(w, r.Form)
}
