package cache

import (
	"math"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"waypost/edge/internal/forward"
	"waypost/edge/internal/page"
	"waypost/edge/internal/rules"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Link is what a redirect needs of a link. It never changes: a new version is a new Link.
type Link struct {
	Key         link.Key
	Owner       string
	Destination forward.Destination
	// Extras is nil for a link that uses none.
	Extras    *Extras
	Status    int
	DropQuery bool
	Deleted   bool
	Blocked   bool

	caseSensitive bool
	expiresAt     int64 // Unix milliseconds, which unlike nanoseconds reach the year 9999.
	cacheSeconds  int64
	rank          link.Rank
}

// Extras holds the settings that few links use, so that a plain Link stays small.
type Extras struct {
	// SameAs names the link that this code is an additional code for. No other field is then set.
	SameAs       *link.Key
	Rules        rules.Set
	Fallback     *forward.Destination
	PasswordHash string
	Confirm      bool
	// Card is what previewers get in place of the redirect, or nil.
	Card *page.Page
	// Tracked means that a person's redirect gains a token, and that no redirect may be cached.
	Tracked bool
	// Limited means that the region Home must grant each redirect. UsedUp is set once no use is known to be left.
	Limited bool
	Home    uint32
	UsedUp  atomic.Bool
	// Recount paces the reads of how many uses are spent.
	Recount rate.Sometimes

	// allowance is max_clicks, less the uses spent before an import.
	allowance    uint64
	startsAt     int64
	forwardsPath bool
	destinations []string
	bytes        int
}

func (c *Cache) newLink(event *pb.LinkEvent) *Link {
	settings := event.GetSettings()
	utm := utmQuery(settings.GetUtm())
	destination := func(url string) forward.Destination {
		d := forward.NewDestination(url)
		if settings.GetTrackConversions() {
			d = d.Without(clicktoken.Parameter) // Or a token that was pasted with the URL would stay in place of each new one.
		}
		if len(utm) > 0 {
			return forward.NewDestination(string(d.AppendMerged(nil, utm)))
		}
		return d
	}
	l := &Link{
		Key: link.KeyOf(event.GetKey()), Owner: event.GetOwner(), Deleted: event.GetDeleted(),
		Destination: destination(settings.GetLongUrl()), Extras: extrasOf(event, destination), DropQuery: settings.GetDropQuery(),
		Status: link.RedirectStatus(event), expiresAt: math.MaxInt64, rank: link.RankOf(event),
		caseSensitive: event.GetCodeKind() != pb.CodeKind_CODE_KIND_ALIAS,
	}
	if expiry := settings.GetExpiresAt(); expiry != nil {
		l.expiresAt = expiry.AsTime().UnixMilli()
	}
	// Browsers and CDNs must not cache an answer that depends on the visitor.
	if l.Extras == nil || (l.Extras.Rules.Empty() && !l.Extras.Gated() && l.Extras.Card == nil) {
		l.cacheSeconds = int64(settings.GetCacheTtlSeconds())
	}
	l.Blocked = c.config.Blocked(l)
	return l
}

func extrasOf(event *pb.LinkEvent, destination func(string) forward.Destination) *Extras {
	settings := event.GetSettings()
	if event.GetSameAs() != nil {
		return &Extras{SameAs: new(link.KeyOf(event.GetSameAs())), bytes: 256 + len(event.GetSameAs().GetCode())}
	}
	if len(settings.GetRules()) == 0 && settings.GetFallbackUrl() == "" && settings.GetPasswordHash() == "" &&
		!settings.GetConfirm() && settings.GetMaxClicks() == 0 && settings.GetStartsAt() == nil && settings.GetUtm() == nil &&
		settings.GetCard() == nil && !settings.GetForwardPath() && !settings.GetTrackConversions() {
		return nil
	}
	x := &Extras{
		Rules: rules.New(link.KeyOf(event.GetKey()), settings.GetRules(), destination), PasswordHash: settings.GetPasswordHash(),
		Confirm: settings.GetConfirm(), Limited: settings.GetMaxClicks() > 0, Home: event.GetOrigin(),
		Tracked:   settings.GetTrackConversions(),
		Recount:   rate.Sometimes{Interval: time.Second},
		allowance: settings.GetMaxClicks() - min(event.GetImportedUses(), settings.GetMaxClicks()),
		startsAt:  settings.GetStartsAt().AsTime().UnixMilli(), destinations: link.Destinations(settings),
	}
	if settings.GetFallbackUrl() != "" {
		x.Fallback = new(destination(settings.GetFallbackUrl()))
	}
	x.forwardsPath = settings.GetForwardPath()
	x.bytes = bytesOf(settings)
	if settings.GetCard() != nil {
		x.Card = page.Card(settings.GetCard())
		x.bytes += x.Card.Bytes()
	}
	return x
}

// bytesOf is a generous estimate of the memory that settings take once prepared. Each URL is held as
// given and as prepared, along with its parameters' names.
func bytesOf(settings *pb.LinkSettings) int {
	const perURL, perParameter = 384, 24
	size := 320 + 4*proto.Size(settings)
	utmBytes := 3 * proto.Size(settings.GetUtm())
	for _, url := range link.Destinations(settings) {
		size += perURL + utmBytes + perParameter*strings.Count(url, "&")
	}
	return size
}

func utmQuery(utm *pb.Utm) (query []byte) {
	for _, field := range [][2]string{
		{"source", utm.GetSource()}, {"medium", utm.GetMedium()}, {"campaign", utm.GetCampaign()},
		{"term", utm.GetTerm()}, {"content", utm.GetContent()},
	} {
		if field[1] != "" {
			query = append(query, "&utm_"+field[0]+"="+url.QueryEscape(field[1])...)
		}
	}
	return query
}

// Gated reports whether the destination is only for those who pass a password, a button or a limit.
func (x *Extras) Gated() bool { return x.PasswordHash != "" || x.Confirm || x.Limited }

// CouldWait reports whether a visit could need a second lookup or a gate.
func (l *Link) CouldWait() bool {
	return l != nil && l.Extras != nil && (l.Extras.SameAs != nil || l.Extras.Gated())
}

// NoteUses takes the number of uses that a limited link's home has granted so far.
func (x *Extras) NoteUses(granted uint64) {
	if granted >= x.allowance {
		x.UsedUp.Store(true)
	}
}

// Early reports whether the link's start is still to come.
func (x *Extras) Early(now time.Time) bool { return now.UnixMilli() < x.startsAt }

// Destinations lists every URL that the link can lead to, as its owner gave them.
func (l *Link) Destinations() []string {
	if l.Extras != nil {
		return l.Extras.destinations
	}
	return []string{string(l.Destination.URL())}
}

// Expired reports whether the link's expiry has come.
func (l *Link) Expired(now time.Time) bool { return now.UnixMilli() >= l.expiresAt }

// CacheSeconds is how long browsers and CDNs may cache the redirect, which is never past its expiry.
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
	size := overhead + len(l.Key.Domain) + len(l.Key.Code) + len(l.Owner) + l.Destination.Bytes()
	if l.Extras != nil {
		size += l.Extras.bytes
	}
	return int64(size)
}
