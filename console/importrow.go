package console

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/console/internal/importfile"
	"waypost/console/internal/parse"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// rowPatience is how long a row is tried again while a role or region is away, before the import stops.
const rowPatience = 30 * time.Second

// take imports a row. It fails only on what would stop the next rows too.
func (r *importRun) take(ctx context.Context, row *importfile.Row) (report api.ImportRow, err error) {
	report = api.ImportRow{Line: row.Line, Outcome: api.RowLeftOut, Code: shortened(row.Link.Code), LongURL: shortened(row.Link.LongURL)}
	if row.Err != nil {
		report.Cause = shortened(row.Err.Error())
		return report, nil //nolint:nilerr // It concerns this row alone.
	}
	for began, tries := time.Now(), 0; ; tries++ {
		if !r.control.Works(r.caller.ID) {
			return report, problem.Forbidden("this API key was revoked")
		}
		err = r.importRow(ctx, row, &report)
		switch status := statusOf(err); {
		case err == nil:
			return report, nil
		case status == http.StatusTooManyRequests:
			began = time.Now()
		case status != http.StatusServiceUnavailable:
			report.Outcome, report.Cause = api.RowLeftOut, err.Error()
			return report, nil
		}
		if time.Since(began) > rowPatience || !retry.Pause(ctx, time.Duration(min(tries+1, 20))*50*time.Millisecond) {
			return report, cmp.Or(ctx.Err(), err)
		}
	}
}

func shortened(text string) string { return strings.ToValidUTF8(text[:min(len(text), 300)], "") }

// importRow can be repeated: a row's code, or else its content, finds its link again.
func (r *importRun) importRow(ctx context.Context, row *importfile.Row, report *api.ImportRow) error {
	l := row.Link
	owner, err := r.ownerFor(ctx, l.Owner)
	if err != nil {
		return err
	}
	if l.BlockReason != nil && r.caller.Scope != admin {
		return problem.Forbidden("it was blocked, so only an admin can import it")
	}
	create := &pb.CreateLink{Domain: r.domains[l.Domain], Owner: owner, Reuse: l.Code == "", Patch: parse.PortablePatch(l), Imported: &pb.Imported{
		CreatedAt: parse.Timestamp(l.CreatedAt), Clicks: l.Clicks, Uses: l.Uses, Deleted: l.Deleted, Erased: l.Erased, Exact: l.CaseExact,
	}}
	if l.Code != "" {
		create.Alias = &l.Code
	}
	if l.SameAs != nil {
		create.SameAs = link.NewKey(r.domains[l.SameAs.Domain], l.SameAs.Code).Proto()
	}
	event, outcome, err := r.put(ctx, create)
	if err != nil {
		return err
	}
	key := link.KeyOf(event.GetKey())
	if report.ShortURL = r.codeOf(key).ShortURL; report.Outcome != api.RowCreated { // An earlier try can have created it.
		report.Outcome = outcome
	}
	if _, stopped := r.control.Stopped(key, event.GetOwner()); l.BlockReason != nil && !stopped && !r.in.DryRun {
		block := &pb.Block{Key: key.Proto(), Reason: *l.BlockReason}
		if _, err := r.command(ctx, r.mesh.Local, r.caller, &pb.Command{Action: &pb.Command_BlockLink{BlockLink: block}}); err != nil {
			return err
		}
	}
	for _, extra := range row.Extra {
		_, outcome, err := r.put(ctx, &pb.CreateLink{
			Domain: r.domains[extra.Domain], Alias: &extra.Code, Owner: event.GetOwner(), SameAs: key.Proto(), Imported: &pb.Imported{},
		})
		if refusal := problem.As(err); refusal != nil {
			return problem.New(refusal.Status, "", "the link is there, but not its extra code %q: %v", shortened(extra.Code), err)
		} else if err != nil {
			return err
		}
		if outcome == api.RowCreated && report.Outcome == api.RowUnchanged {
			report.Outcome = api.RowUpdated
		}
	}
	if report.Outcome == api.RowUnchanged {
		report.Cause = "it is there already"
	}
	return nil
}

// ownerFor gives an admin's import the owners that an export names, and adds those who are missing.
func (r *importRun) ownerFor(ctx context.Context, named string) (string, error) {
	if r.caller.Scope != admin || r.in.Owner != "" || named == "" {
		return cmp.Or(r.in.Owner, r.caller.Owner), nil
	}
	r.owning.Lock()
	defer r.owning.Unlock()
	if r.control.HasOwner(named) {
		return named, nil
	} else if r.in.DryRun {
		return r.caller.Owner, nil
	}
	_, err := r.send(ctx, r.mesh.Local, r.caller, &pb.Command{Action: &pb.Command_CreateOwner{CreateOwner: &pb.Owner{Name: named}}})
	if err == nil {
		r.note("The owner %s was added, and needs a key.", named)
	} else if statusOf(err) == http.StatusConflict {
		err = nil
	}
	return named, err
}

func (r *importRun) decide(ctx context.Context, origin *mesh.Origin, command *pb.Command) (*pb.CommandResult, error) {
	command.Bulk, command.DryRun = true, r.in.DryRun
	return r.command(ctx, origin, r.caller, command)
}

// put creates a link or an extra code, or else deals with what has its code.
func (r *importRun) put(ctx context.Context, create *pb.CreateLink) (*pb.LinkEvent, string, error) {
	result, err := r.decide(ctx, r.homeOf(create.GetDomain()), &pb.Command{Action: &pb.Command_CreateLink{CreateLink: create}})
	switch {
	case result.GetExisted():
		return result.GetLink(), api.RowUnchanged, nil
	case statusOf(err) != http.StatusConflict || create.Alias == nil:
		return result.GetLink(), api.RowCreated, err
	}
	key := link.NewKey(create.GetDomain(), create.GetAlias())
	found, findErr := r.findKey(ctx, r.caller, key)
	switch {
	case statusOf(findErr) == http.StatusServiceUnavailable:
		return nil, "", findErr
	case findErr != nil || link.KeyOf(found.GetKey()) != key || found.GetOwner() != create.GetOwner():
		return nil, "", err
	case create.GetImported().GetErased() && link.Erased(found),
		create.GetSameAs() != nil && link.KeyOf(found.GetSameAs()) == link.KeyOf(create.GetSameAs()):
		return found, api.RowUnchanged, nil
	case create.GetImported().GetErased() || create.GetSameAs() != nil || found.GetSettings() == nil:
		return nil, "", err
	}
	return r.update(ctx, found, create)
}

// update changes an existing link if that was asked for. Otherwise it asks whether the row would.
func (r *importRun) update(ctx context.Context, found *pb.LinkEvent, create *pb.CreateLink) (*pb.LinkEvent, string, error) {
	if strings.HasPrefix(r.file.Layout, "Waypost") {
		create.Imported.Clicks = nil // They can be the very clicks that were measured here.
	}
	edit := &pb.EditLink{Key: found.GetKey(), Patch: create.GetPatch(), Imported: create.GetImported()}
	result, err := r.command(ctx, r.mesh.Origin(found.GetOrigin()), r.caller, &pb.Command{
		DryRun: r.in.DryRun || !r.in.Update, Action: &pb.Command_EditLink{EditLink: edit},
	})
	held := found.GetSettings().GetLongUrl()
	switch {
	case err != nil || r.in.Update && !result.GetExisted():
		return result.GetLink(), api.RowUpdated, err
	case proto.Equal(conduct(result.GetLink()), conduct(found)):
		return found, api.RowUnchanged, nil
	case result.GetLink().GetSettings().GetLongUrl() == held:
		return nil, "", problem.Conflict("", "the code exists with other settings: --update would change it")
	}
	return nil, "", problem.Conflict("", "the code exists and leads to %s: --update would change it", shortened(held))
}

// conduct is the part of a link that visitors notice. Of a password, it tells only that there is one.
func conduct(event *pb.LinkEvent) *pb.LinkEvent {
	settings := proto.CloneOf(event.GetSettings())
	settings.Title, settings.Tags, settings.PasswordHash = "", nil, strconv.FormatBool(settings.GetPasswordHash() != "")
	return &pb.LinkEvent{Settings: settings, Deleted: event.GetDeleted()}
}
