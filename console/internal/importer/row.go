package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"waypost/console/internal/importfile"
	"waypost/console/internal/service"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
)

// row is a file's row, with its hosts replaced by the domains where they land.
type row struct {
	importfile.Row
	// index counts rows from 1. Lines cannot name rows, since JSON can have many on one.
	index uint64
}

// codeUse is what became of the row that has a code.
type codeUse struct {
	Line           int64
	LeftOut, Extra bool
	State          service.LinkState
	// Content and Owner are hashes.
	Content, Owner uint64
	// NewExtras counts the extra codes that a dry run would have given the link.
	NewExtras uint16
}

func (j *Job) rowOf(read importfile.Row, index uint64) *row {
	r := &row{Row: read, index: index}
	r.Link.Domain = j.domains[r.Link.Domain]
	if of := r.Link.SameAs; of != nil {
		r.Link.SameAs = &api.PortableCode{Code: of.Code, Domain: j.domains[of.Domain]}
	}
	for i, extra := range r.Extra {
		r.Extra[i].Domain = j.domains[extra.Domain]
	}
	if r.Err == nil && r.Link.Code == "" && (r.Link.SameAs != nil || r.Link.Erased) {
		r.Err = errors.New("it has no code")
	}
	return r
}

// waits reports whether the row is imported in the second reading of the file.
func (r *row) waits() bool { return r.Err == nil && (r.Link.Code == "" || r.Link.SameAs != nil) }

// codeKeys names every code that the row touches, in any letter case.
func (r *row) codeKeys() []string {
	codes := append([]api.PortableCode{{Code: r.Link.Code, Domain: r.Link.Domain}}, r.Extra...)
	if r.Link.SameAs != nil {
		codes = append(codes, *r.Link.SameAs)
	}
	var keys []string
	for _, code := range codes {
		if code.Code != "" {
			keys = append(keys, link.NewKey(code.Domain, code.Code).Folded().String())
		}
	}
	return keys
}

// importRow fails only on what would stop the next rows too. A fault of this row alone goes into its report.
func (j *Job) importRow(ctx context.Context, r *row) error {
	report := api.ImportRow{Line: r.Line, Code: service.Shortened(r.Link.Code), LongURL: service.Shortened(r.Link.LongURL)}
	content := contentOf(r.Link)
	if r.Err == nil && r.Link.Code == "" {
		content = 0 // Rows get the same generated code only if they say the same.
		r.Link.CaseExact = true
		r.Link.Code, r.Err = j.codeFor(ctx, r)
		if stopsImport(r.Err) {
			return r.Err
		}
	}
	own, err := j.importCode(ctx, r, r.Link, content)
	if err != nil {
		return err
	}
	report.Outcome = own.Outcome
	report.ShortURL = own.ShortURL
	report.State = own.State
	report.Cause = own.Cause
	if own.Outcome != api.RowLeftOut {
		if err := j.importExtras(ctx, r, &report); err != nil {
			return err
		}
	}
	j.report(report)
	return nil
}

// importExtras adds the row's extra codes to its link, and to its report.
func (j *Job) importExtras(ctx context.Context, r *row, report *api.ImportRow) error {
	own := api.PortableCode{Code: r.Link.Code, Domain: r.Link.Domain}
	firstFault := ""
	for _, code := range r.Extra {
		if link.NewKey(code.Domain, code.Code) == link.NewKey(own.Domain, own.Code) { // Two hosts that land on one domain.
			continue
		}
		portable := api.Portable{Code: code.Code, Domain: code.Domain, Owner: r.Link.Owner, SameAs: &own}
		extra, err := j.importCode(ctx, r, portable, contentOf(portable))
		if err != nil {
			return err
		}
		report.ExtraCodes = append(report.ExtraCodes, extra)
		if extra.Outcome == api.RowLeftOut && firstFault == "" {
			firstFault = fmt.Sprintf("its extra code %q is left out: %s", extra.Code, extra.Cause)
		}
		if extra.Outcome == api.RowCreated && report.Outcome == api.RowUnchanged {
			report.Outcome = api.RowUpdated
			report.Cause = ""
		}
	}
	if firstFault != "" {
		report.Cause = firstFault
	}
	return nil
}

// contentOf is equal for rows that visitors could not tell apart.
func contentOf(l api.Portable) uint64 {
	l.Title = ""
	l.Tags = nil
	l.CreatedAt = nil
	l.Clicks = nil
	encoded, _ := json.Marshal(l) // A time that JSON cannot hold is refused later.
	return xxhash.Sum64(encoded)
}

// importCode imports a row's link or one of its extra codes, unless an earlier row has the code.
func (j *Job) importCode(ctx context.Context, r *row, portable api.Portable, content uint64) (api.ImportCode, error) {
	key := link.NewKey(portable.Domain, portable.Code)
	report := api.ImportCode{Code: service.Shortened(portable.Code), Outcome: api.RowLeftOut}
	use, seen, err := j.codes.get(key.String())
	if err != nil {
		return report, err
	}
	taken := seen && !use.LeftOut
	switch {
	case r.Err != nil:
		report.Cause = service.Shortened(r.Err.Error())
		if !taken && j.isLive(ctx, portable) { // The row may say that it was banned or protected.
			report.Cause += ". A link with this code is here already, and stays live"
		}
	case taken && use.Content != content:
		report.Cause = fmt.Sprintf("line %d has the same code", use.Line)
	case taken:
		report.Outcome = api.RowUnchanged
		report.Cause = fmt.Sprintf("line %d has the same link", use.Line)
	default:
		imported, err := j.put(ctx, service.Incoming{
			Link: portable, Ours: strings.HasPrefix(j.summary.Layout, "Waypost") && !j.file.Pulled, First: r.index == 1 && portable.SameAs == nil,
		})
		if stopsImport(err) {
			return report, err
		}
		if err != nil {
			report.Cause = err.Error()
			break
		}
		report.Outcome = imported.Outcome
		if imported.Outcome == api.RowUnchanged {
			report.Cause = "it is there already"
		}
		use.State = imported.State
	}
	if report.Outcome != api.RowLeftOut {
		report.ShortURL = j.importer.service.CodeOf(key).ShortURL
		report.State = use.State.String()
	}
	if taken {
		return report, nil
	}
	return report, j.codes.put(key.String(), codeUse{
		Line: int64(r.Line), LeftOut: report.Outcome == api.RowLeftOut, Extra: portable.SameAs != nil,
		State: use.State, Content: content, Owner: xxhash.Sum64String(j.links.OwnerOf(portable)),
	})
}

// isLive reports whether the row's owner is known to have a live link with its code.
func (j *Job) isLive(ctx context.Context, portable api.Portable) bool {
	if portable.Code == "" {
		return false
	}
	state, err := j.links.StateAt(ctx, link.NewKey(portable.Domain, portable.Code), j.links.OwnerOf(portable))
	return err == nil && state == service.StateLive
}

// put imports a link or an extra code. A dry run has made no link for the writer to check an extra code
// against, so that is done here.
func (j *Job) put(ctx context.Context, incoming service.Incoming) (service.Imported, error) {
	put := func() (service.Imported, error) { return j.links.Put(ctx, incoming) }
	of := incoming.Link.SameAs
	if of == nil {
		return patiently(ctx, put)
	}
	key := link.NewKey(of.Domain, of.Code)
	target, err := j.targetOf(ctx, key, incoming.Link)
	if err != nil {
		return service.Imported{}, err
	}
	imported, err := patiently(ctx, put)
	imported.State = max(imported.State, target.State)
	if err != nil || !j.params.DryRun || imported.Outcome != api.RowCreated {
		return imported, err
	}
	if err := j.links.CheckRoom(ctx, key, int(target.NewExtras)); err != nil {
		return imported, err
	}
	target.NewExtras++
	return imported, j.codes.put(key.String(), target)
}

// targetOf finds the link that an extra code stands for, in the file or else among those that exist.
func (j *Job) targetOf(ctx context.Context, key link.Key, extra api.Portable) (codeUse, error) {
	owner := xxhash.Sum64String(j.links.OwnerOf(extra))
	target, inFile, err := j.codes.get(key.String())
	switch {
	case err != nil:
	case !inFile:
		target.Owner = owner
		target.State, err = patiently(ctx, func() (service.LinkState, error) { return j.links.StateAt(ctx, key, j.links.OwnerOf(extra)) })
	case target.LeftOut: // Whatever has that code here is another link, which may be live.
		err = problem.Conflict("", "its link, on line %d, is left out", target.Line)
	case target.Extra:
		err = problem.Conflict("", "%q is itself an extra code", key.Code)
	case target.Owner != owner:
		err = problem.NotFound("there is no link %.128q", key.Code)
	}
	return target, err
}
