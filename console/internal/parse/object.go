// Package parse reads the parts of an API request: JSON bodies, patches and If-Match. Each refusal
// names the field and the cause.
package parse

import (
	"bytes"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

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

// occurrences holds each value that an object gives for one name.
type occurrences []jsontext.Value

// UnmarshalJSON implements json.Unmarshaler. It makes no copy, since json.Unmarshal passes a part of its input.
func (o *occurrences) UnmarshalJSON(value []byte) error {
	*o = append(*o, value)
	return nil
}

// memberOptions refuse unknown names at any depth, since a mistyped condition would make a rule match
// everyone. In other respects nested values are read as by encoding/json, which clients may rely on.
var memberOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false),
	json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(false))

// JSON reads an object into the struct T, whose fields are required unless tagged omitempty or
// omitzero. It refuses invalid UTF-8, and members that are unknown, repeated or in another letter case.
func JSON[T any](data []byte) (Object[T], error) {
	var object Object[T]
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	_, isBatch := any(object.Value).(Batch)
	if err := CheckStart(data, isBatch); err != nil {
		return object, err
	}
	members, err := membersOf(data)
	if err != nil {
		return object, err
	}
	fields, required := fieldsOf(reflect.ValueOf(&object.Value).Elem())
	for _, name := range slices.Sorted(maps.Keys(members)) {
		field, known := fields[name]
		value := members[name][0]
		switch {
		case len(members[name]) > 1:
			return object, problem.Invalid(clip(name), "%q is given twice", clip(name))
		case !known:
			return object, problem.Invalid(clip(name), "%q is not a known field: the fields are %s",
				clip(name), strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case string(value) == "null":
			object.Null = append(object.Null, name)
		default:
			if err := json.Unmarshal(value, field.Addr().Interface(), memberOptions); err != nil {
				return object, refusal(name, field.Type(), err)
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

// membersOf checks only the syntax, so that every other fault is reported under its member's name.
func membersOf(data []byte) (map[string]occurrences, error) {
	var members map[string]occurrences
	err := json.Unmarshal(data, &members, jsonv1.DefaultOptionsV1(), jsonv1.MergeWithLegacySemantics(false))
	if syntax, broken := errors.AsType[*jsonv1.SyntaxError](err); broken {
		return nil, problem.New(http.StatusBadRequest, "body", "the body is not valid JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	if members == nil {
		return nil, problem.Invalid("body", "the body must be a JSON object")
	}
	return members, nil
}

// refusal words the error from decoding a member for a person.
func refusal(name string, wanted reflect.Type, err error) error {
	mismatch, isMismatch := errors.AsType[*json.SemanticError](err)
	if !isMismatch { // The rest of the syntax has been checked.
		return problem.Invalid(name, "%s is not valid UTF-8", name)
	}
	inner := clip(mismatch.JSONPointer.LastToken())
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return problem.Invalid(name, "%s has the field %q, which is not known: see /openapi.json", name, inner)
	case strings.Trim(inner, "0123456789") != "" && mismatch.GoType != nil: // A nested member, not an array's item.
		return problem.Invalid(name, "%s in %s must be %s", inner, name, describe(mismatch.GoType))
	}
	return problem.Invalid(name, "%s must be %s", name, describe(wanted))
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
