package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"waypost/internal/domain/api"
)

// stream makes a request whose answer can take any time. Only one without a body is repeated, and only if it is refused.
func (c *Client) stream(ctx context.Context, r *request, body io.Reader, read func(io.Reader) error) error {
	attempt := func() (retryAfter time.Duration, err error) {
		outgoing, err := c.outgoing(ctx, r, body)
		if err != nil {
			return 0, err
		}
		response, err := c.withoutTimeout().HTTP.Do(outgoing)
		if err != nil {
			return 0, err
		}
		defer func() { _ = response.Body.Close() }()
		if r.responseHeader != nil {
			*r.responseHeader = response.Header
		}
		if response.StatusCode != http.StatusOK {
			data, _ := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
			return retryAfterOf(response), c.decode(response.StatusCode, data, nil)
		}
		return 0, read(response.Body)
	}
	if body != nil {
		_, err := attempt()
		return err
	}
	return c.repeat(ctx, r, attempt)
}

func (c *Client) download(ctx context.Context, path string, to io.Writer, options []Option) error {
	return c.stream(ctx, newRequest(http.MethodGet, path, options), nil, func(body io.Reader) error {
		if _, err := io.Copy(to, body); err != nil {
			return fmt.Errorf("the download is incomplete: %w", err)
		}
		return nil
	})
}

// QR writes a link's QR code. It takes the Params format, size, color, background, margin and level.
// The answer's api.WarningHeader says if the code may not scan.
func (c *Client) QR(ctx context.Context, code string, to io.Writer, options ...Option) error {
	return c.download(ctx, linkPath(code)+"/qr", to, options)
}

// TagQR writes the QR codes of a tag's links as a ZIP file. It takes QR's Params, and owner and domain.
func (c *Client) TagQR(ctx context.Context, tag string, to io.Writer, options ...Option) error {
	return c.download(ctx, "/v1/tags/"+segment(tag)+"/qr", to, options)
}

// StatsCSV is Stats as a table.
func (c *Client) StatsCSV(ctx context.Context, code string, to io.Writer, options ...Option) error {
	return c.download(ctx, statsBase(code)+"/stats.csv", to, options)
}

// Export writes links. It takes the Params format, owner and domain.
func (c *Client) Export(ctx context.Context, to io.Writer, options ...Option) error {
	return c.download(ctx, "/v1/export", to, options)
}

// Watch passes on each second's clicks on a link, or for "" on all, until visit fails or ctx ends.
func (c *Client) Watch(ctx context.Context, code string, visit func(api.Tick) error, options ...Option) error {
	return c.stream(ctx, newRequest(http.MethodGet, statsBase(code)+"/live", options), nil, func(body io.Reader) error {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, 1<<20)
		for lines.Scan() {
			if data, isData := strings.CutPrefix(lines.Text(), "data: "); isData {
				var tick api.Tick
				if err := json.Unmarshal([]byte(data), &tick); err != nil {
					return err
				}
				if err := visit(tick); err != nil {
					return err
				}
			}
		}
		return errors.Join(errors.New("the server ended the stream"), lines.Err())
	})
}

// ImportVisits adds links' visits at another shortener to their stats. They count once, however often they are sent.
func (c *Client) ImportVisits(ctx context.Context, spans []api.VisitSpan) (*api.ImportedVisits, error) {
	return call[api.ImportedVisits](ctx, c, http.MethodPost, "/v1/import/visits", map[string]any{"links": spans}, nil)
}

// Import sends a file, and passes on the progress and the rows that are reported.
func (c *Client) Import(ctx context.Context, file io.Reader, visit func(api.ImportLine), options ...Option) (summary *api.ImportSummary, err error) {
	r := newRequest(http.MethodPost, "/v1/import", options)
	// So that a refusal of the key or a parameter comes before a large file is sent.
	r.header.Set("Expect", "100-continue")
	err = c.stream(ctx, r, file, func(body io.Reader) error {
		for lines := json.NewDecoder(body); summary == nil; {
			var line api.ImportLine
			if err := lines.Decode(&line); err != nil {
				return fmt.Errorf("the import was cut off (%w): run it again, which duplicates nothing", err)
			}
			summary = line.Summary
			if summary == nil {
				visit(line)
			}
		}
		return nil
	})
	return summary, err
}
