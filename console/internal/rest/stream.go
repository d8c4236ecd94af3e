package rest

import (
	"bufio"
	"context"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// Stream is an answer that its handler writes as it goes.
type Stream = huma.StreamResponse

func describeRaw(operation *huma.Operation, route Route) {
	anything := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	if route.Upload {
		operation.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/octet-stream": anything}}
	}
	if len(route.Produces) > 0 {
		success := &huma.Response{Description: "OK", Content: map[string]*huma.MediaType{}}
		for _, name := range route.Produces {
			success.Content[name] = anything
		}
		operation.Responses["200"] = success
	}
}

// transfer renews a connection's deadline with each read or write, so that it times out only if it stalls.
type transfer struct {
	exchange
	control *http.ResponseController
}

func (p transfer) Read(into []byte) (int, error) {
	_ = p.control.SetReadDeadline(time.Now().Add(readTimeout))
	defer func() { _ = p.control.SetReadDeadline(time.Time{}) }()
	return p.r.Body.Read(into)
}

func (p transfer) Write(data []byte) (int, error) {
	_ = p.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	n, err := p.w.Write(data)
	if err == nil {
		err = p.control.Flush()
	}
	return n, err
}

// Upload is the body of a request to an Upload route, and its stated length or -1.
func Upload(ctx context.Context) (io.Reader, int64) {
	e := exchangeOf(ctx)
	control := http.NewResponseController(e.w)
	_ = control.SetWriteDeadline(time.Time{})
	return transfer{e, control}, e.r.ContentLength
}

// Header is a field of the request.
func Header(ctx context.Context, name string) string { return exchangeOf(ctx).r.Header.Get(name) }

// Send answers with what write writes, as a file to save if it has a name. write's context also
// ends when the server stops. If write fails the connection is cut, so half never passes for whole.
func (a *API) Send(contentType, fileName string, write func(context.Context, *bufio.Writer) error) (*Stream, error) {
	return &Stream{Body: func(request huma.Context) {
		r, w := humago.Unwrap(request)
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
		w.Header().Set("X-Accel-Buffering", "no") // For nginx.
		if fileName != "" {
			w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName}))
		}
		w.WriteHeader(http.StatusOK)
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Time{})
		out := bufio.NewWriterSize(transfer{exchange{w: w, r: r}, control}, 32<<10)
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
