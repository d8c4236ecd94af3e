package console

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"waypost/console/internal/importfile"
	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
)

const (
	maxImportBytes    = 2 << 30
	concurrentImports = 4
)

type importInput struct {
	Domain    string `query:"domain" doc:"Where codes land whose own host is not registered. Without it, the default domain."`
	Merge     bool   `query:"merge" doc:"Let the codes of several such hosts land there together."`
	Owner     string `query:"owner" doc:"Admins only: the owner of every link."`
	DryRun    bool   `query:"dry_run" doc:"Check every row, and change nothing."`
	Update    bool   `query:"update" doc:"Change the links whose codes exist, instead of skipping them."`
	Columns   string `query:"columns" doc:"Fields and their columns, by name or number." example:"long_url=Target,code=2"`
	DateOrder string `query:"date_order" enum:"dmy,mdy" doc:"For dates such as 03/04/2026."`
	TZ        string `query:"tz" doc:"The IANA time zone of times without one. UTC by default."`
	Encoding  string `query:"encoding" doc:"For a file that is neither Unicode nor Windows-1252."`
	Sheet     string `query:"sheet" doc:"For a workbook with several sheets of links."`
}

// importFile refuses a file as a whole before it changes anything. After that it reports as it goes.
func (c *Console) importFile(ctx context.Context, caller control.Key, in *importInput) (_ *rest.Stream, err error) {
	run, err := c.newImport(ctx, caller, in)
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocation(in.TZ)
	if err != nil || in.TZ == "Local" {
		return nil, problem.Invalid("tz", "tz %.64q is no IANA time zone, such as Europe/Berlin", in.TZ)
	}
	upload, release, err := c.receive(ctx)
	if err != nil {
		return nil, err
	}
	streaming := false
	defer func() {
		if !streaming {
			release()
		}
	}()
	if run.file, err = importfile.Open(upload, importfile.Options{
		Columns: in.Columns, DateOrder: in.DateOrder, Zone: zone, Encoding: in.Encoding, Sheet: in.Sheet,
	}); err != nil {
		return nil, err
	}
	if err := run.placeHosts(); err != nil {
		return nil, err
	}
	streaming = true
	return c.api.Send(linesType, "", func(ctx context.Context, out *bufio.Writer) error {
		defer release()
		return run.run(ctx, out)
	})
}

func (c *Console) newImport(ctx context.Context, caller control.Key, in *importInput) (*importRun, error) {
	_, ownerErr := c.ownerFilter(caller, in.Owner)
	fallback, domainErr := c.domain(ctx, in.Domain)
	return &importRun{Console: c, caller: caller, in: in, fallback: fallback}, cmp.Or(ownerErr, domainErr)
}

// receive keeps the upload in a temporary file, since it is read twice.
func (c *Console) receive(ctx context.Context) (file *os.File, release func(), err error) {
	body, length := rest.Upload(ctx)
	tooLarge := problem.New(http.StatusRequestEntityTooLarge, "body", "the file is larger than the limit of 2 GiB: split it")
	if length > maxImportBytes {
		return nil, nil, tooLarge
	}
	if strings.HasPrefix(rest.Header(ctx, "Content-Type"), "multipart/") {
		return nil, nil, problem.Invalid("body", "send the file itself as the body, not a form: curl --data-binary @FILE")
	}
	select {
	case c.importing <- struct{}{}:
	default:
		return nil, nil, problem.New(http.StatusTooManyRequests, "", "this server is at its limit of %d imports at once: try again later", concurrentImports)
	}
	if file, err = os.CreateTemp("", "waypost-import-"); err != nil {
		<-c.importing
		return nil, nil, err
	}
	release = func() {
		_ = errors.Join(file.Close(), os.Remove(file.Name()))
		<-c.importing
	}
	size, err := io.Copy(file, io.LimitReader(body, maxImportBytes+1))
	if failure, ours := errors.AsType[*fs.PathError](err); ours {
		err = problem.Unavailable("the server cannot keep the file in its temporary folder: %v", failure.Err)
	} else if err != nil {
		err = problem.New(http.StatusBadRequest, "body", "the file was cut short")
	} else if size > maxImportBytes {
		err = tooLarge
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return file, release, nil
}

// placeHosts decides where each of the file's hosts lands, and never merges two unasked.
func (r *importRun) placeHosts() error {
	r.domains, r.summary = map[string]string{}, api.ImportSummary{
		Layout: r.file.Layout, Columns: map[string]string{}, DryRun: r.in.DryRun, Rows: r.file.Rows,
		Domains: map[string]string{}, Notes: append([]string{}, r.file.Notes...),
	}
	maps.Copy(r.summary.Columns, r.file.Columns)
	var merged []string
	strangers, served := 0, r.control.Domains()
	for _, host := range slices.Sorted(maps.Keys(r.file.Hosts)) {
		domain, known := r.knownDomain(host)
		if known = known && host != "" && served.Serves(domain); !known {
			if domain = r.fallback; host != "" {
				strangers++
			}
		}
		if domain == r.fallback && (host != "" || r.file.Own) {
			merged = append(merged, cmp.Or(host, "the default domain"))
		}
		if !served.Serves(domain) || !served.Open(domain, r.caller.Actor()) {
			return problem.Forbidden("the domain %s is removed, or kept for other owners", r.hostOf(domain))
		}
		r.domains[host], r.summary.Domains[host] = domain, r.hostOf(domain)
	}
	if strangers > 0 && len(merged) > 1 && !r.in.Merge {
		return problem.Invalid("merge", "the codes of several hosts (%.500s) would all land on %s: register each with `waypost domains add`, or allow it with --merge",
			strings.Join(merged, ", "), r.hostOf(r.fallback))
	}
	return nil
}

func (r *importRun) note(format string, args ...any) {
	const maxNotes = 100
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.summary.Notes) < maxNotes {
		r.summary.Notes = append(r.summary.Notes, fmt.Sprintf(format, args...))
	}
}
