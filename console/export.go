package console

import (
	"bufio"
	"context"
	"encoding/json"
	"strings"
	"time"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/console/internal/sheet"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
)

const linesType = "application/x-ndjson"

type exportInput struct {
	AmongParams
	Format string `query:"format" enum:"jsonl,csv" default:"jsonl" doc:"jsonl loses nothing, and needs the links or write scope since it holds password hashes."`
}

func (c *Console) export(ctx context.Context, who access.Principal, in *exportInput) (*rest.Stream, error) {
	export, err := c.service.NewExport(ctx, who, in.AmongParams, in.Format == "jsonl")
	if err != nil {
		return nil, err
	}
	if in.Format == "csv" {
		return c.api.Send(sheet.ContentType, "links.csv", func(ctx context.Context, out *bufio.Writer) error {
			table := sheet.NewWriter(out)
			table.Row("short_url", "long_url", "title", "tags", "created_at", "expires_at", "clicks", "status", "password", "waypost_settings")
			if err := export.Each(ctx, func(l api.Portable) error { return c.writeRow(table, l) }); err != nil {
				return err
			}
			return table.Close()
		})
	}
	return c.api.Send(linesType, "links.jsonl", func(ctx context.Context, out *bufio.Writer) error {
		lines := json.NewEncoder(out)
		lines.SetEscapeHTML(false)
		return export.Each(ctx, func(l api.Portable) error { return lines.Encode(l) })
	})
}

// writeRow writes a link as CSV. Settings without a column go into the last one as JSON.
// The row says whether there is a password, but leaves out its hash.
func (c *Console) writeRow(table *sheet.Writer, l api.Portable) error {
	if l.Erased {
		return nil
	}
	if l.SameAs != nil { // Name the domain by its host, as the short_url column does.
		l.SameAs.Domain = link.Host(c.service.HostOf(l.SameAs.Domain))
	}
	others, err := json.Marshal(api.Portable{
		SameAs: l.SameAs, ForwardQuery: l.ForwardQuery, RedirectStatus: l.RedirectStatus, CacheTTLSeconds: l.CacheTTLSeconds,
		Options: l.Options, Uses: l.Uses, BlockReason: l.BlockReason, StoppedBy: l.StoppedBy,
	})
	tags := strings.Join(l.Tags, ", ")
	if strings.ContainsAny(strings.Join(l.Tags, ""), ",;|[") {
		encoded, _ := json.Marshal(l.Tags) // Strings cannot fail.
		tags = string(encoded)
	}
	when := func(at *time.Time) string {
		if at == nil {
			return ""
		}
		return at.Format(time.RFC3339)
	}
	status := "active"
	if parse.Value(l.Deleted) {
		status = "deleted"
	}
	password := ""
	if l.PasswordHash != "" {
		password = "yes"
	}
	shortURL := c.service.CodeOf(link.Key{Domain: l.Domain, Code: l.Code}).ShortURL
	table.Row(shortURL, l.LongURL, l.Title, tags, when(l.CreatedAt), when(l.ExpiresAt), cell(l.Clicks), status, password,
		strings.TrimPrefix(string(others), "{}"))
	return err
}
