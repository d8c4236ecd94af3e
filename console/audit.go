package console

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"waypost/console/internal/rest"
	"waypost/console/internal/sheet"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

type auditExportInput struct {
	api.AuditFilter
	Format string `query:"format" enum:"jsonl,csv" default:"jsonl" doc:"jsonl has one event a line, as GET /v1/audit gives it."`
}

func (c *Console) exportAudit(ctx context.Context, who access.Principal, in *auditExportInput) (*rest.Stream, error) {
	trail, err := c.service.NewTrail(ctx, who, in.AuditFilter, "")
	if err != nil {
		return nil, err
	}
	if len(trail.MissingRegions) > 0 {
		rest.SetHeader(ctx, api.MissingRegionsHeader, strings.Join(trail.MissingRegions, ", "))
	}
	if in.Format == "csv" {
		return c.api.Send(sheet.ContentType, "audit.csv", func(ctx context.Context, out *bufio.Writer) error {
			table := sheet.NewWriter(out)
			table.Row("at", "type", "actor_id", "actor_name", "actor_owner", "owner", "short_url", "version", "what", "undoing", "region", "id")
			return trail.Each(ctx, func(events []api.AuditEvent) error {
				for _, event := range events {
					table.Row(auditRow(event)...)
				}
				return errors.Join(table.Close(), out.Flush())
			})
		})
	}
	return c.api.Send(linesType, "audit.jsonl", func(ctx context.Context, out *bufio.Writer) error {
		lines := plainEncoder(out)
		return trail.Each(ctx, func(events []api.AuditEvent) error {
			for _, event := range events {
				if err := lines.Encode(event); err != nil {
					return err
				}
			}
			return out.Flush()
		})
	})
}

// plainEncoder leaves the & in a URL as it is.
func plainEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

func auditRow(event api.AuditEvent) []string {
	var shortURL, version string
	if event.Link != nil {
		shortURL = event.Link.ShortURL
	}
	if event.Version != 0 {
		version = strconv.FormatUint(event.Version, 10)
	}
	var what []string
	for _, change := range event.Changes {
		what = append(what, fmt.Sprintf("%s: %s → %s", change.Field, asJSON(change.Before), asJSON(change.After)))
	}
	for _, name := range slices.Sorted(maps.Keys(event.Details)) {
		what = append(what, name+": "+asJSON(event.Details[name]))
	}
	by := event.By
	return []string{
		event.At.Format(time.RFC3339Nano), event.Type, by.ID, by.Name, by.Owner, event.Owner, shortURL, version,
		strings.Join(what, "\n"), by.Undoing, event.Region, event.ID,
	}
}

func asJSON(value any) string {
	var text strings.Builder
	_ = plainEncoder(&text).Encode(value) // The API's own types cannot fail.
	return strings.TrimSuffix(text.String(), "\n")
}
