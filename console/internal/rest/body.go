package rest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"waypost/console/internal/parse"
	"waypost/internal/domain/problem"
)

const (
	jsonType     = "application/json"
	maxBodyBytes = 1 << 20
)

// Body is the type for an input's Body field. It is described as a T and read by parse.JSON, which
// unlike huma tells a null from a missing member.
type Body[T any] struct {
	Object parse.Object[T]
	err    error
}

func (b *Body[T]) read(data []byte) { b.Object, b.err = parse.JSON[T](data) }

// Schema implements huma.SchemaProvider.
func (Body[T]) Schema(registry huma.Registry) *huma.Schema {
	schema := registry.Schema(reflect.TypeFor[T](), true, "")
	allowNulls(registry, schema)
	return schema
}

// Resolve implements huma.Resolver, the one way for an error to keep its status and field.
func (b *Body[T]) Resolve(huma.Context) []error {
	if refused := problem.As(b.err); refused != nil {
		return []error{newRefusal(refused)}
	}
	return nil
}

// Item is a member of a Body that is read as one, but whose fault does not refuse the whole request.
type Item[T any] struct {
	Object parse.Object[T]
	Err    error
}

// UnmarshalJSON implements json.Unmarshaler.
func (i *Item[T]) UnmarshalJSON(data []byte) error {
	i.Object, i.Err = parse.JSON[T](data)
	return nil
}

// Schema implements huma.SchemaProvider.
func (Item[T]) Schema(registry huma.Registry) *huma.Schema { return Body[T]{}.Schema(registry) }

var bodyFormat = huma.Format{
	Marshal: huma.DefaultJSONFormat.Marshal,
	Unmarshal: func(data []byte, into any) error {
		into.(interface{ read([]byte) }).read(data)
		return nil
	},
}

// bufferBody reads the body within its limit, and has it taken as JSON whatever its stated type:
// `curl -d` calls it a form. That is safe, since a key and a session both need a header that no
// other site's form can send.
func bufferBody(w http.ResponseWriter, r *http.Request, limit int64) error {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return problem.New(http.StatusRequestEntityTooLarge, "body", "the body is larger than the limit of %d MiB", limit>>20)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return problem.New(http.StatusRequestTimeout, "body", "the body did not arrive within %s", readTimeout)
	case err != nil:
		return problem.New(http.StatusBadRequest, "body", "the body was cut short")
	case len(data) == 0:
		return problem.New(http.StatusBadRequest, "body", "the body is empty: it must be a JSON object")
	}
	r.Body = io.NopCloser(bytes.NewReader(data))
	r.Header.Set("Content-Type", jsonType)
	return nil
}
