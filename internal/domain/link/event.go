package link

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"

	pb "waypost/proto"
)

// ReaderVersion is the newest min_reader that this build understands, in every
// log. Raise it with any field that an older reader must not ignore.
const ReaderVersion = 2

// ErrTooNew marks data that only a newer Waypost can read correctly.
var ErrTooNew = errors.New("written by a newer version of Waypost: upgrade this process")

// CheckReader refuses a min_reader above this build's.
func CheckReader(minReader uint32) error {
	if minReader > ReaderVersion {
		return fmt.Errorf("needs reader version %d and this is %d: %w", minReader, ReaderVersion, ErrTooNew)
	}
	return nil
}

// Decode reads an event. It also decodes one that is too new for this build, so that the caller
// knows which link it cannot serve: see CheckReader.
func Decode(data []byte) (*pb.LinkEvent, error) {
	event := new(pb.LinkEvent)
	if err := proto.Unmarshal(data, event); err != nil {
		return nil, fmt.Errorf("decode a link event: %w", err)
	}
	if event.GetKey().GetCode() == "" || event.GetVersion() == 0 {
		return nil, errors.New("decode a link event: it has no code or no version")
	}
	return event, nil
}

// Rank orders the events of one key. The event that beats all others is the link's current state.
type Rank struct {
	// Claim is the same for all events of a link. The lower one wins, so a
	// second origin can never take a key over.
	Claim int64
	// Order is (epoch, version). The higher one wins.
	Order int64
}

const (
	originBits  = 5
	versionBits = 40
)

// RankOf ranks an event.
func RankOf(event *pb.LinkEvent) Rank {
	return Rank{
		Claim: event.GetClaimedAt().AsTime().UnixMilli()<<originBits | int64(event.GetOrigin()),
		Order: Order(event.GetEpoch(), event.GetVersion()),
	}
}

// Order packs an epoch and a version into one rising number.
func Order(epoch uint32, version uint64) int64 {
	return int64(epoch)<<versionBits | int64(version&(1<<versionBits-1))
}

// VersionOf unpacks the version from an Order.
func VersionOf(order int64) uint64 { return uint64(order) & (1<<versionBits - 1) }

// Beats reports whether r comes before other.
func (r Rank) Beats(other Rank) bool {
	if r.Claim != other.Claim {
		return r.Claim < other.Claim
	}
	return r.Order > other.Order
}

// Apply folds an event into a link's state; either may be nil. Applying events
// twice or in any order gives the same result.
func Apply(state, event *pb.LinkEvent) *pb.LinkEvent {
	if state == nil || event != nil && RankOf(event).Beats(RankOf(state)) {
		return event
	}
	return state
}

// Expired reports whether the link's expiry has come.
func Expired(event *pb.LinkEvent, now time.Time) bool {
	expiry := event.GetSettings().GetExpiresAt()
	return expiry != nil && !now.Before(expiry.AsTime())
}

// RedirectStatus is the HTTP status of the link's redirects.
func RedirectStatus(event *pb.LinkEvent) int {
	return int(cmp.Or(event.GetSettings().GetRedirectStatus(), http.StatusFound))
}

// IsUse reports whether the event records one use of max_clicks. Such an event does not carry the link's state.
func IsUse(event *pb.LinkEvent) bool { return event.GetChange() == pb.Change_CHANGE_USED }

// Erased reports whether the event is a tombstone.
func Erased(event *pb.LinkEvent) bool { return event.GetChange() == pb.Change_CHANGE_ERASED }
