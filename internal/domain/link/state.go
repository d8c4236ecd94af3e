package link

import (
	"net/http"
	"strconv"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// CheckLive refuses a link that is deleted or erased.
func CheckLive(event *pb.LinkEvent) error {
	code := event.GetKey().GetCode()
	switch {
	case Erased(event):
		return problem.New(http.StatusGone, "", "link %q was erased", code)
	case event.GetDeleted():
		return problem.New(http.StatusGone, "", "link %q is deleted: its stats and history remain, and it can be restored", code)
	}
	return nil
}

// UsedUp reports whether that many uses reach the link's max_clicks.
func UsedUp(event *pb.LinkEvent, uses uint64) bool {
	limit := event.GetSettings().GetMaxClicks()
	return limit > 0 && uses >= limit
}

// SameToVisitors reports whether two states of a link differ only in what visitors never notice.
// Hashes are salted, so of a password it compares only whether there is one.
func SameToVisitors(a, b *pb.LinkEvent) bool {
	noticed := func(event *pb.LinkEvent) *pb.LinkSettings {
		settings := proto.CloneOf(event.GetSettings())
		settings.Title = ""
		settings.Tags = nil
		settings.PasswordHash = strconv.FormatBool(settings.GetPasswordHash() != "")
		return settings
	}
	return a.GetDeleted() == b.GetDeleted() && proto.Equal(noticed(a), noticed(b))
}
