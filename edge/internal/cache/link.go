package cache

import (
	"math"
	"time"

	"waypost/edge/internal/forward"
	"waypost/internal/link"
	pb "waypost/proto"
)

// Link is what a redirect needs of a link. It never changes: a new version is a new Link.
type Link struct {
	Key         link.Key
	Owner       string
	Destination forward.Destination
	Status      int
	DropQuery   bool
	Deleted     bool
	Blocked     bool

	expiresAt    int64 // Unix milliseconds, which unlike nanoseconds reach the year 9999.
	cacheSeconds int64
	rank         link.Rank
}

func newLink(event *pb.LinkEvent, blocked bool) *Link {
	settings := event.GetSettings()
	l := &Link{
		Key: link.KeyOf(event.GetKey()), Owner: event.GetOwner(),
		Destination: forward.NewDestination(settings.GetLongUrl()), DropQuery: settings.GetDropQuery(),
		Status: link.RedirectStatus(event), cacheSeconds: int64(settings.GetCacheTtlSeconds()),
		Deleted: event.GetDeleted(), Blocked: blocked,
		expiresAt: math.MaxInt64, rank: link.RankOf(event),
	}
	if expiry := settings.GetExpiresAt(); expiry != nil {
		l.expiresAt = expiry.AsTime().UnixMilli()
	}
	return l
}

// Expired reports whether the link's expiry has come.
func (l *Link) Expired(now time.Time) bool { return now.UnixMilli() >= l.expiresAt }

// CacheSeconds is how long others may keep the redirect, which is never past its expiry.
func (l *Link) CacheSeconds(now time.Time) int64 {
	if l.cacheSeconds == 0 {
		return 0
	}
	return min(l.cacheSeconds, (l.expiresAt-now.UnixMilli()-1)/1000)
}

func (l *Link) bytes() int64 {
	const overhead = 192
	if l == nil {
		return 0
	}
	return int64(overhead + len(l.Key.Domain) + len(l.Key.Code) + len(l.Owner) + l.Destination.Bytes())
}
