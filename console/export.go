package console

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/console/internal/sheet"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	linesType = "application/x-ndjson"
	// exportPatience is how long an export waits for the catalogue, as after a large import.
	exportPatience = 20 * time.Second
)

type exportInput struct {
	AmongParams
	Format string `query:"format" enum:"jsonl,csv" default:"jsonl" doc:"jsonl loses nothing, and needs the write scope since it holds password hashes."`
}

func (c *Console) export(ctx context.Context, caller control.Key, in *exportInput) (*rest.Stream, error) {
	among, err := c.selection(ctx, caller, in.AmongParams)
	if err != nil {
		return nil, err
	}
	if in.Format == "jsonl" && caller.Scope < write {
		return nil, problem.Forbidden("JSON Lines holds password hashes, so it needs a key with the write scope; format=csv does not")
	}
	query := &pb.ListQuery{Owner: among.GetOwner(), Sort: "oldest", Limit: 200, After: c.view.Cursors.Positions(), Whole: true}
	host := everyDomain
	if among.Domain != nil {
		host = c.hostOf(among.GetDomain())
	}
	if _, err := c.patientPage(ctx, host, query); err != nil { // Fail now, before the 200 is sent.
		return nil, err
	}
	if in.Format == "csv" {
		return c.api.Send(sheet.ContentType, "links.csv", func(ctx context.Context, out *bufio.Writer) error {
			table := sheet.NewWriter(out)
			table.Row("short_url", "long_url", "title", "tags", "created_at", "expires_at", "clicks", "status", "password", "waypost_settings")
			if err := c.eachPortable(ctx, host, query, func(l api.Portable) error { return c.writeRow(table, l) }); err != nil {
				return err
			}
			return table.Close()
		})
	}
	return c.api.Send(linesType, "links.jsonl", func(ctx context.Context, out *bufio.Writer) error {
		lines := json.NewEncoder(out)
		lines.SetEscapeHTML(false)
		return c.eachPortable(ctx, host, query, func(l api.Portable) error { return lines.Encode(l) })
	})
}

// patientPage retries while the catalogue is unavailable, for up to exportPatience.
func (c *Console) patientPage(ctx context.Context, host string, query *pb.ListQuery) (*pb.LinkPage, error) {
	for began := time.Now(); ; {
		page, err := c.pageOf(ctx, host, query)
		if statusOf(err) != http.StatusServiceUnavailable || time.Since(began) > exportPatience {
			return page, err
		}
		if !retry.Pause(ctx, 250*time.Millisecond) {
			return page, err
		}
	}
}

// statusOf returns err's HTTP status. Errors that are not a problem.Error count as temporary.
func statusOf(err error) int {
	if refusal := problem.As(err); refusal != nil {
		return refusal.Status
	} else if err != nil {
		return http.StatusServiceUnavailable
	}
	return http.StatusOK
}

// eachPortable gives extra codes last, so that an import meets their links first.
func (c *Console) eachPortable(ctx context.Context, host string, query *pb.ListQuery, visit func(api.Portable) error) error {
	for _, query.Shelf = range []pb.Shelf{pb.Shelf_SHELF_UNSPECIFIED, pb.Shelf_SHELF_DELETED, pb.Shelf_SHELF_ERASED, pb.Shelf_SHELF_EXTRA_CODES} {
		for more := true; more; more = query.GetCursor() != "" {
			page, err := c.patientPage(ctx, host, query)
			if err != nil {
				return err
			}
			for _, listed := range page.GetLinks() {
				portable, err := c.portable(ctx, listed)
				if err == nil {
					err = visit(portable)
				}
				if err != nil {
					return err
				}
			}
			query.Cursor = page.GetNextCursor()
		}
	}
	return nil
}

func (c *Console) portable(ctx context.Context, listed *pb.ListedLink) (api.Portable, error) {
	event := listed.GetLink()
	key := link.KeyOf(event.GetKey())
	l := api.Portable{
		Format: api.PortableFormat, Code: key.Code, Domain: key.Domain, Owner: event.GetOwner(),
		CaseExact: event.GetCodeKind() != pb.CodeKind_CODE_KIND_ALIAS, CreatedAt: api.TimeOf(event.GetCreatedAt()), Deleted: new(event.GetDeleted()),
	}
	l.Erased = link.Erased(event) || c.control.Erased(key, l.Owner)
	if l.Erased {
		return l, nil
	}
	if of := event.GetSameAs(); of != nil {
		l.SameAs = &api.PortableCode{Code: of.GetCode(), Domain: of.GetDomain()}
		return l, nil
	}
	l.SetSettings(event.GetSettings())
	l.Clicks = new(listed.GetClicks() + event.GetImportedClicks())
	if reason, stopped := c.control.Stopped(key, l.Owner); stopped {
		l.BlockReason = &reason
	}
	uses, err := c.view.Uses(ctx, event)
	if err != nil {
		return l, err
	}
	l.Uses = uses
	return l, link.CheckReader(event.GetMinReader())
}

// writeRow writes a link as CSV. Settings without a column go into the last one as JSON.
// The row says whether there is a password, but leaves out its hash.
func (c *Console) writeRow(table *sheet.Writer, l api.Portable) error {
	if l.Erased {
		return nil
	}
	if l.SameAs != nil { // Name the domain by its host, as the short_url column does.
		l.SameAs.Domain = link.Host(c.hostOf(l.SameAs.Domain))
	}
	others, err := json.Marshal(api.Portable{
		SameAs: l.SameAs, ForwardQuery: l.ForwardQuery, RedirectStatus: l.RedirectStatus, CacheTTLSeconds: l.CacheTTLSeconds,
		Options: l.Options, Uses: l.Uses, BlockReason: l.BlockReason,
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
	shortURL := c.codeOf(link.Key{Domain: l.Domain, Code: l.Code}).ShortURL
	table.Row(shortURL, l.LongURL, l.Title, tags, when(l.CreatedAt), when(l.ExpiresAt), cell(l.Clicks), status, password,
		strings.TrimPrefix(string(others), "{}"))
	return err
}
