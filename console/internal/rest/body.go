package rest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"waypost/console/internal/parse"
	"waypost/internal/domain/problem"
)

const (
	jsonType     = "application/json"
	maxBodyBytes = 1 << 20
	maxItemBytes = 4 << 20
	// The memory that is set aside for each byte of a body. A batch is decoded an item at a time.
	bodyWeight  = 64
	batchWeight = 2
)

// Body is the type for an input's Body field. It is described as a T and read by parse.JSON, which
// unlike huma tells a null from a missing member.
type Body[T any] struct {
	Object parse.Object[T]
}

// Schema implements huma.SchemaProvider.
func (Body[T]) Schema(registry huma.Registry) *huma.Schema {
	schema := registry.Schema(reflect.TypeFor[T](), true, "")
	allowNulls(registry, schema)
	allowSingleValues(registry, registry.SchemaFromRef(schema.Ref))
	return schema
}

// Resolve implements huma.Resolver, the one way for an error to keep its status and field.
func (b *Body[T]) Resolve(ctx huma.Context) []error {
	object, err := parse.JSON[T](exchangeOf(ctx.Context()).body)
	if refused := problem.As(err); refused != nil {
		return []error{newRefusal(refused)}
	}
	b.Object = object
	return nil
}

// Item is a member of a Body that is read later, and whose fault does not refuse the whole request.
type Item[T any] struct{ text []byte }

// UnmarshalJSON implements json.Unmarshaler. It makes no copy, since parse.JSON passes a part of the body.
func (i *Item[T]) UnmarshalJSON(data []byte) error {
	i.text = data
	return nil
}

// Weight estimates the memory that reading and doing the item takes.
func (i *Item[T]) Weight() int { return parse.Weight(i.text) }

// Read reads the item as a Body is read.
func (i *Item[T]) Read() (parse.Object[T], error) {
	if len(i.text) > maxItemBytes {
		return parse.Object[T]{}, tooLarge("item", maxItemBytes)
	}
	return parse.JSON[T](i.text)
}

// Schema implements huma.SchemaProvider.
func (Item[T]) Schema(registry huma.Registry) *huma.Schema { return Body[T]{}.Schema(registry) }

// bodyFormat leaves decoding to Body.Resolve.
var bodyFormat = huma.Format{
	Marshal:   huma.DefaultJSONFormat.Marshal,
	Unmarshal: func([]byte, any) error { return nil },
}

func tooLarge(what string, limit int64) error {
	return problem.New(http.StatusRequestEntityTooLarge, "body", "the %s is larger than the limit of %d MiB", what, limit>>20)
}

// readBody reads the body within its limit. A large body first waits for memory, which the request holds until it ends.
func (a *API) readBody(ctx context.Context, route Route) error {
	e := exchangeOf(ctx)
	limit, weight := int64(maxBodyBytes), bodyWeight
	if route.BatchBytes != 0 {
		limit, weight = route.BatchBytes, batchWeight
	}
	source := &bodyReader{ctx: ctx, w: e.w, body: e.r.Body, left: readTimeout}
	size := e.r.ContentLength
	refuse := func(cause error) error {
		// Many clients read no answer until they have sent their body, so take what comes quickly.
		source.left = lastWords / 2
		_, _ = io.CopyN(io.Discard, source, limit)
		return cause
	}
	if size > limit {
		return refuse(tooLarge("body", limit))
	}
	if size < 0 {
		size = limit
	}
	start, err := io.ReadAll(io.LimitReader(source, smallBytes+1))
	if err != nil {
		return err
	}
	body := bytes.NewBuffer(start)
	switch {
	case len(start) == 0 && route.OptionalBody:
		body.WriteString("{}")
	case len(start) == 0:
		return problem.New(http.StatusBadRequest, "body", "the body is empty: it must be a JSON object")
	case len(start) > smallBytes:
		if err := parse.CheckStart(start, route.BatchBytes != 0); err != nil {
			return refuse(err)
		}
		if err := a.reserveBody(ctx, weight*int(size)); err != nil {
			return err
		}
		body.Grow(int(max(e.r.ContentLength, 0)) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(source, limit+1-int64(len(start))))
		a.Charge(ctx, time.Duration(body.Len())*decodeTime)
	case parse.Weight(start) > freeBytes:
		err = a.reserveBody(ctx, parse.Weight(start))
	}
	if err != nil {
		return err
	}
	if int64(body.Len()) > limit {
		return tooLarge("body", limit)
	}
	if e.r.ContentLength < 0 && weight*body.Len() <= 4*freeBytes {
		e.releaseBody() // It was reserved for the largest body, which would hold up the owner's other calls.
	}
	e.body = body.Bytes()
	e.r.Body = io.NopCloser(strings.NewReader("{}")) // huma would copy the real one.
	return nil
}

func (a *API) reserveBody(ctx context.Context, size int) error {
	e := exchangeOf(ctx)
	leave, err := enter(ctx, a.shares.bodies, e.who.Account(), size)
	if err != nil {
		return err
	}
	e.releaseBody = leave
	return a.Spend(ctx, 0) // The bodies ahead of this one can have left a debt.
}
