package rest

import (
	"bufio"
	"context"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// Stream is an answer that its handler writes as it goes.
type Stream = huma.StreamResponse

// bytesType is the one type beside JSON and text/* that every generator of clients can read.
const bytesType = "application/octet-stream"

func (a *API) describeRaw(operation *huma.Operation, route Route) {
	anything := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	file := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	if route.Upload {
		// The released description has a plain string here. That stays, and anyOf tells generators to take a file.
		upload := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, AnyOf: []*huma.Schema{file.Schema}}}
		operation.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{bytesType: upload}}
	}
	if route.StreamsJSON != nil {
		schema := a.huma.OpenAPI().Components.Schemas.Schema(route.StreamsJSON, true, "")
		operation.Responses["200"] = &huma.Response{Description: "OK", Content: map[string]*huma.MediaType{jsonType: {Schema: schema}}}
	}
	if len(route.Produces) > 0 {
		success := &huma.Response{Description: "OK", Content: map[string]*huma.MediaType{}}
		for _, name := range route.Produces {
			success.Content[name] = anything
			if !strings.HasPrefix(name, "text/") {
				success.Content[bytesType] = file
				success.Description = "OK. A request that accepts only " + bytesType + " gets the same bytes under that type."
			}
		}
		success.Headers = map[string]*huma.Header{}
		for name, meaning := range route.Headers {
			success.Headers[name] = &huma.Header{Description: meaning, Schema: &huma.Schema{Type: huma.TypeString}}
		}
		operation.Responses["200"] = success
	}
}

// Header is a field of the request.
func Header(ctx context.Context, name string) string { return exchangeOf(ctx).r.Header.Get(name) }

// SetHeader sets a field of the answer.
func SetHeader(ctx context.Context, name, value string) { exchangeOf(ctx).w.Header().Set(name, value) }

// Send answers with what write writes, as a file to save if it has a name. write's context also
// ends when the server stops. If write fails the connection is cut, so half never passes for whole.
func (a *API) Send(contentType, fileName string, write func(context.Context, *bufio.Writer) error) (*Stream, error) {
	return &Stream{Body: func(request huma.Context) {
		_, w := humago.Unwrap(request)
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		go func() {
			select {
			case <-a.stopping:
				cancel()
			case <-ctx.Done():
			}
		}()
		w.Header().Set("Content-Type", contentType)
		if request.Header("Accept") == bytesType && request.Operation().Responses["200"].Content[bytesType] != nil {
			w.Header().Set("Content-Type", bytesType)
		}
		w.Header().Set("X-Accel-Buffering", "no") // For nginx.
		if fileName != "" {
			w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName}))
		}
		w.WriteHeader(http.StatusOK)
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
		out := bufio.NewWriterSize(streamWriter{request.Context(), w}, 32<<10)
		err := write(ctx, out)
		if err == nil {
			err = out.Flush()
		}
		if err != nil {
			if ctx.Err() == nil {
				a.logger.Warn("an answer was cut short", "route", request.Operation().Path, "error", err)
			}
			panic(http.ErrAbortHandler)
		}
	}}, nil
}
