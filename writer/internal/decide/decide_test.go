package decide

import (
	"net/http"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

var (
	decisionTime = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	anaWrites    = access.Principal{Owner: "ana", KeyID: "ana", Scope: pb.Scope_SCOPE_WRITE}
	bossAdmin    = access.Principal{Owner: "boss", KeyID: "boss", Scope: pb.Scope_SCOPE_ADMIN}
)

func deciding(principal access.Principal, command *pb.Command) Context {
	command.Id = "command"
	return Context{Command: command, Principal: principal, Origin: 2, Epoch: 3, Now: decisionTime}
}

func httpStatus(err error) int {
	if err == nil {
		return http.StatusOK
	}
	return problem.As(err).Status
}

func linkAt(version uint64, title string) *pb.LinkEvent {
	return &pb.LinkEvent{
		Key: &pb.LinkKey{Code: "menu"}, Origin: 2, Epoch: 1, Version: version, Owner: "ana",
		Settings: &pb.LinkSettings{LongUrl: "https://example.org/", Title: title},
	}
}

func deletedLink() *pb.LinkEvent {
	event := linkAt(4, "old")
	event.Deleted = true
	return event
}

func TestCreate(t *testing.T) {
	create := func(past *pb.Imported) (*pb.LinkEvent, error) {
		patch := &pb.SettingsPatch{Fields: []string{"long_url"}, Values: &pb.LinkSettings{LongUrl: "example.org"}}
		c := deciding(bossAdmin, &pb.Command{Action: &pb.Command_CreateLink{CreateLink: &pb.CreateLink{Patch: patch, Imported: past}}})
		return c.Create(link.Key{Code: "menu"}, pb.CodeKind_CODE_KIND_ALIAS, "ana")
	}
	now := timestamppb.New(decisionTime)
	want := &pb.LinkEvent{
		MinReader: 1, Id: "command", Key: &pb.LinkKey{Code: "menu"}, Origin: 2, Epoch: 3, Version: 1, Change: pb.Change_CHANGE_CREATED,
		At: now, ClaimedAt: now, CreatedAt: now, Actor: bossAdmin.Actor(), Owner: "ana", CodeKind: pb.CodeKind_CODE_KIND_ALIAS,
		Settings: &pb.LinkSettings{LongUrl: "https://example.org"},
	}
	if got, err := create(nil); !proto.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}

	earlier := timestamppb.New(decisionTime.AddDate(-1, 0, 0))
	want.CreatedAt, want.ImportedClicks, want.ImportedUses, want.Deleted = earlier, 7, 2, true
	if got, err := create(&pb.Imported{CreatedAt: earlier, Clicks: new(uint64(7)), Uses: 2, Deleted: new(true)}); !proto.Equal(got, want) {
		t.Errorf("imported: got %v, %v", got, err)
	}
	if got, err := create(&pb.Imported{Erased: true}); !link.Erased(got) || got.GetSettings() != nil {
		t.Errorf("an imported tombstone: got %v, %v", got, err)
	}
	for _, past := range []*pb.Imported{
		{Uses: maxImportedCount + 1}, {CreatedAt: &timestamppb.Timestamp{Seconds: -1}}, {CreatedAt: timestamppb.New(decisionTime.AddDate(0, 0, 2))},
	} {
		if _, err := create(past); httpStatus(err) != http.StatusUnprocessableEntity {
			t.Errorf("%v: got %v", past, err)
		}
	}
}

func TestEdit(t *testing.T) {
	patch := &pb.SettingsPatch{Fields: []string{"title"}, Values: &pb.LinkSettings{Title: "new"}}
	at := func(version uint64) *pb.Precondition { return &pb.Precondition{Versions: []uint64{version}} }
	for name, c := range map[string]struct {
		current *pb.LinkEvent
		edit    *pb.EditLink
		status  int
		changes bool
	}{
		"plain":                       {linkAt(4, "old"), &pb.EditLink{Patch: patch}, 200, true},
		"the right version":           {linkAt(4, "old"), &pb.EditLink{Patch: patch, IfMatch: at(4)}, 200, true},
		"a stale version":             {linkAt(4, "old"), &pb.EditLink{Patch: patch, IfMatch: at(3)}, 412, false},
		"no field":                    {linkAt(4, "old"), &pb.EditLink{}, 422, false},
		"a deleted link":              {deletedLink(), &pb.EditLink{Patch: patch}, 410, false},
		"an extra code":               {&pb.LinkEvent{SameAs: &pb.LinkKey{Code: "a"}}, &pb.EditLink{Patch: patch}, 409, false},
		"an import of a deleted link": {deletedLink(), &pb.EditLink{Patch: patch, Imported: &pb.Imported{}}, 200, true},
		"an import with nothing new":  {linkAt(4, "new"), &pb.EditLink{Patch: patch, Imported: &pb.Imported{}}, 200, false},
		"an import with more clicks":  {linkAt(4, "new"), &pb.EditLink{Patch: patch, Imported: &pb.Imported{Clicks: new(uint64(1))}}, 200, true},
	} {
		before := proto.CloneOf(c.current)
		event, err := deciding(anaWrites, &pb.Command{Action: &pb.Command_EditLink{EditLink: c.edit}}).Edit(c.current)
		if httpStatus(err) != c.status || (event != nil) != c.changes {
			t.Errorf("%s: got %v, %v", name, event, err)
		}
		if event != nil && (event.GetVersion() != 5 || event.GetEpoch() != 3 || event.GetSettings().GetTitle() != "new") {
			t.Errorf("%s: got %v", name, event)
		}
		if !proto.Equal(before, c.current) {
			t.Errorf("%s changed the current state", name)
		}
	}
}

func TestDeleteRestoreAndSeal(t *testing.T) {
	c, first := deciding(anaWrites, &pb.Command{}), linkAt(1, "first")
	deleted, err := c.Delete(linkAt(2, "second"))
	if !deleted.GetDeleted() || deleted.GetSettings().GetTitle() != "second" {
		t.Fatalf("delete: %v, %v", deleted, err)
	}
	if _, err := c.Delete(deleted); httpStatus(err) != http.StatusGone {
		t.Errorf("delete again: %v", err)
	}
	restored, err := c.Restore(deleted, first)
	if restored.GetDeleted() || restored.GetVersion() != 4 || restored.GetRestoredVersion() != 1 || restored.GetSettings().GetTitle() != "first" {
		t.Errorf("restore: %v, %v", restored, err)
	}
	if _, err := c.Restore(deleted, nil); httpStatus(err) != http.StatusUnprocessableEntity {
		t.Errorf("restore an unknown version: %v", err)
	}
	c.Domains = control.Domains{"example.org": {}}
	if _, err := c.Restore(deleted, first); httpStatus(err) != http.StatusUnprocessableEntity {
		t.Errorf("restore a destination that is refused by now: %v", err)
	}
	if sealed := c.Seal(restored); !link.Erased(sealed) || sealed.GetSettings() != nil || sealed.GetVersion() != 5 || sealed.GetOwner() != "ana" {
		t.Errorf("seal: %v", sealed)
	}
}

func TestUse(t *testing.T) {
	for _, c := range []struct {
		limit, imported, used uint64
		deleted               bool
		wanted, granted       uint32
		version               uint64 // Zero means no event.
	}{
		{limit: 10, granted: 1, version: 1},
		{limit: 10, used: 3, wanted: 5, granted: 5, version: 8},
		{limit: 10, imported: 4, used: 3, wanted: 5, granted: 3, version: 6},
		{limit: 10, used: 10, wanted: 1},
		{limit: 5, used: 10, wanted: 1},
		{limit: 10, deleted: true, wanted: 1},
		{used: 10, wanted: 5, granted: 5},
	} {
		current := &pb.LinkEvent{Settings: &pb.LinkSettings{MaxClicks: c.limit}, ImportedUses: c.imported, Deleted: c.deleted}
		event, granted, err := deciding(access.System(), &pb.Command{UsesWanted: c.wanted}).Use(current, &pb.LinkEvent{Version: c.used})
		if granted != c.granted || event.GetVersion() != c.version || (httpStatus(err) == http.StatusGone) != (c.granted == 0) {
			t.Errorf("%+v: got %d, %v, %v", c, granted, event, err)
		}
	}
}

func TestEveryCommandNeedsARight(t *testing.T) {
	reader := access.Principal{Owner: "ana", Scope: pb.Scope_SCOPE_READ}
	actions := (&pb.Command{}).ProtoReflect().Descriptor().Oneofs().ByName("action").Fields()
	for i := range actions.Len() {
		command := &pb.Command{}
		command.ProtoReflect().Mutable(actions.Get(i))
		want := http.StatusForbidden
		if command.GetEndSession() != nil { // Anyone may sign out.
			want = http.StatusOK
		}
		if err := deciding(reader, command).Authorize(); httpStatus(err) != want {
			t.Errorf("%s with a read key: %v", actions.Get(i).Name(), err)
		}
	}
	if err := deciding(bossAdmin, &pb.Command{}).Authorize(); httpStatus(err) != http.StatusServiceUnavailable {
		t.Errorf("a command from a newer release: %v", err)
	}
}
