// Package parse reads the parts of an API request: JSON bodies, patches and If-Match. Each refusal
// names the field and the cause.
package parse

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"waypost/internal/domain/problem"
)

// Object is a request's JSON body.
type Object[T any] struct {
	Value T
	// Set and Null name the members that have a value and those that are null, sorted.
	Set, Null []string
}

// Has reports whether a member was given with a value.
func (o Object[T]) Has(name string) bool { return slices.Contains(o.Set, name) }

// Part is an object without some of its members.
func Part[Whole, T any](whole Object[Whole], value T, without ...string) Object[T] {
	dropped := func(name string) bool { return slices.Contains(without, name) }
	return Object[T]{value, slices.DeleteFunc(slices.Clone(whole.Set), dropped), slices.DeleteFunc(slices.Clone(whole.Null), dropped)}
}

// JSON reads an object into the struct T, whose fields are required unless tagged omitempty or
// omitzero. It refuses what encoding/json lets pass: names that are unknown, in another letter case
// or repeated, and text that it would mend.
func JSON[T any](data []byte) (Object[T], error) {
	var object Object[T]
	members, err := membersOf(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil {
		return object, err
	}
	fields, required := fieldsOf(reflect.ValueOf(&object.Value).Elem())
	for _, name := range slices.Sorted(maps.Keys(members)) {
		field, known := fields[name]
		value := members[name]
		switch {
		case !known:
			return object, problem.Invalid(clip(name), "%q is not a known field: the fields are %s",
				clip(name), strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case string(value) == "null":
			object.Null = append(object.Null, name)
		case !utf8.Valid(value) || hasLoneSurrogate(value):
			return object, problem.Invalid(name, "%s is not valid UTF-8", name)
		default:
			if err := decodeMember(name, value, field); err != nil {
				return object, err
			}
			object.Set = append(object.Set, name)
		}
	}
	for _, name := range required {
		if !object.Has(name) {
			return object, problem.Invalid(name, "%s is required", name)
		}
	}
	return object, nil
}

// decodeMember refuses unknown names at any depth: a mistyped condition would make a rule match everyone.
func decodeMember(name string, value []byte, field reflect.Value) error {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(field.Addr().Interface())
	if err == nil {
		return nil
	}
	if unknown, found := strings.CutPrefix(err.Error(), "json: unknown field "); found {
		return problem.Invalid(name, "%s has the field %s, which is not known: see /openapi.json", name, clip(unknown))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return problem.Invalid(name, "%s in %s must be %s", clip(mismatch.Field), name, describe(mismatch.Type))
	}
	if _, ok := errors.AsType[*time.ParseError](err); ok && field.Kind() == reflect.Slice {
		return problem.Invalid(name, "a time in %s must be %s", name, describe(reflect.TypeFor[time.Time]()))
	}
	return problem.Invalid(name, "%s must be %s", name, describe(field.Type()))
}

func membersOf(data []byte) (map[string]json.RawMessage, error) {
	var whole json.RawMessage
	err := json.Unmarshal(data, &whole)
	if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
		return nil, problem.New(http.StatusBadRequest, "body", "the body is not valid JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	decoder := json.NewDecoder(bytes.NewReader(whole))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, problem.Invalid("body", "the body must be a JSON object")
	}
	members := map[string]json.RawMessage{}
	for decoder.More() {
		var value json.RawMessage
		token, err := decoder.Token()
		if err := errors.Join(err, decoder.Decode(&value)); err != nil {
			return nil, problem.New(http.StatusBadRequest, "body", "the body is not valid JSON: %v", err)
		}
		name, _ := token.(string)
		if members[name] != nil {
			return nil, problem.Invalid(clip(name), "%q is given twice", clip(name))
		}
		members[name] = value
	}
	return members, nil
}

func fieldsOf(target reflect.Value) (fields map[string]reflect.Value, required []string) {
	fields = map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(target.Type()) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || field.Anonymous {
			continue
		}
		fields[name] = target.FieldByIndex(field.Index)
		if !strings.Contains(options, "omit") {
			required = append(required, name)
		}
	}
	return fields, required
}

// escape matches a surrogate pair, else half of one (the group), else any other escape.
var escape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f])|\\.`)

func hasLoneSurrogate(value []byte) bool {
	return slices.ContainsFunc(escape.FindAllSubmatch(value, -1), func(match [][]byte) bool { return match[1] != nil })
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describe(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return "an RFC 3339 time such as 2030-01-31T18:00:00Z"
	case kind == reflect.Slice:
		return "an array, each item " + describe(t.Elem())
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Int64:
		return "a whole number"
	case kind == reflect.Uint64 || kind == reflect.Uint32:
		return "a whole number, not negative"
	}
	return "as /openapi.json describes it"
}

// clip keeps a refusal short, however long the name that it quotes.
func clip(name string) string { return strings.ToValidUTF8(name[:min(len(name), 64)], "") }
