package shlink

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"waypost/console/internal/parse"
	"waypost/internal/domain/problem"
)

var errMalformedForm = problem.New(http.StatusBadRequest, "body", "the body is not a well-formed form of UTF-8 text")

func readBody[T any](r *http.Request) (parse.Object[T], error) {
	body, err := bodyAsJSON(r)
	if err != nil {
		return parse.Object[T]{}, err
	}
	object, err := parse.JSON[T](body)
	if refused := problem.As(err); refused != nil {
		refused.Message = strings.TrimSuffix(refused.Message, ": see /openapi.json") // It does not describe this API.
	}
	return object, err
}

// bodyAsJSON lets a form be checked by the same code as JSON.
func bodyAsJSON(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if string(body) == "[]" { // PHP writes an empty object so.
		return []byte("{}"), nil
	}
	if r.Method != http.MethodPost { // As in PHP, only a POST can be a form.
		return body, nil
	}
	switch kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "application/x-www-form-urlencoded":
		fields, err := url.ParseQuery(string(body))
		if err != nil {
			return nil, errMalformedForm
		}
		return formAsJSON(fields)
	case "multipart/form-data":
		form, err := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]).ReadForm(int64(len(body))) // All in memory.
		if err != nil || len(form.File) > 0 {
			return nil, errMalformedForm
		}
		return formAsJSON(form.Value)
	}
	return body, nil
}

func formAsJSON(fields url.Values) ([]byte, error) {
	members := map[string]any{}
	for field, values := range withoutIndexes(fields) {
		name, isList := strings.CutSuffix(field, "[]")
		if _, repeated := members[name]; repeated {
			return nil, problem.Invalid("body", "%.64q is given both with and without []", name)
		}
		if isList || len(values) > 1 {
			members[name] = values
		} else {
			members[name] = values[0]
		}
	}
	object, err := json.Marshal(members)
	if err != nil {
		return nil, errMalformedForm
	}
	return object, nil
}

// boolean is also read from 1, 0 and a string, as forms and shell scripts give it.
type boolean bool

// UnmarshalJSON implements json.Unmarshaler.
func (b *boolean) UnmarshalJSON(value []byte) error {
	parsed, err := strconv.ParseBool(scalarText(value))
	*b = boolean(parsed)
	return err
}

// count is also read from a string.
type count uint64

// UnmarshalJSON implements json.Unmarshaler.
func (c *count) UnmarshalJSON(value []byte) error {
	parsed, err := strconv.ParseUint(scalarText(value), 10, 64)
	*c = count(parsed)
	return err
}

// scalarText is a JSON value without its quotes. A form's blank field counts as 0.
func scalarText(value []byte) string { return cmp.Or(strings.Trim(string(value), `" `), "0") }
