// Package store says what analytics needs from a database, and holds the arithmetic that every
// implementation shares. Clicks are only appended and summed, and links only superseded, so an
// implementation needs neither transactions nor updates in place.
package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// ErrMoved means that the caller's Progress is out of date: read it again.
var ErrMoved = errors.New("the store's progress has moved on")

// Store is safe for concurrent use. Package storetest checks an implementation.
type Store interface {
	Clicks
	Catalogue
	Conversions
	Seeds
	// Migrate creates the schema or brings it up to date, and gives its version.
	// It comes before any other call.
	Migrate(ctx context.Context) (version int, err error)
	// Claim records the store as this system's, unless another claimed it first, and gives the owner.
	Claim(ctx context.Context, system string) (owner string, err error)
	Sharing(ctx context.Context) (Sharing, error)
	// ID tells the store from the region's others. It is made with the store, and no seed or backup carries it.
	ID(ctx context.Context) (string, error)
	// Address says where the store is, for operators. It holds no password.
	Address() string
	// Erase removes the detail, conversions and earlier events of links whose tombstones are already stored.
	// Their counts stay. It must not run beside Maintain.
	Erase(ctx context.Context, domain string, codes []string) error
	// Ping fails while the store is out of reach.
	Ping(ctx context.Context) error
	Close() error
}

// Sharing says how processes should divide the work on a store. Counts are
// exact without it: it only saves effort.
type Sharing struct {
	// Identity is the same for all who use the store, or "" if they need not take turns.
	Identity string
	// LinkPace and ClickPace are the least times between small writes of links, and of an origin's clicks.
	LinkPace, ClickPace time.Duration
}

// ShortID makes a store's ID from a random value that the store keeps.
func ShortID(random string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(random))) }

// Refusal is an error that trying again will not cure.
type Refusal struct{ Cause error }

func (r Refusal) Error() string { return r.Cause.Error() }

func (r Refusal) Unwrap() error { return r.Cause }

// Clicks holds the counts. A group goes in by Reserve and then Append, so that
// after a crash the same group can be built again and sent under the same token.
type Clicks interface {
	// ClickProgress is the zero Progress for a new origin.
	ClickProgress(ctx context.Context, origin uint32) (Progress, error)
	// Reserve records that the group after step ends at the sequence through.
	// It fails with ErrMoved at another step, or if another end is reserved.
	Reserve(ctx context.Context, origin uint32, step, through uint64) error
	// Append adds rows, which (origin, next.Step) names, and then stores next.
	// It fails with ErrMoved, adding nothing, unless next.Step is the next step.
	// After any other error the rows may be in: a repeat must not add them again.
	Append(ctx context.Context, origin uint32, next Progress, rows []Row) error
	// Abandon removes the rows that failed calls of Append have left under the next step. The ledger has
	// not recorded their batches, so they would count twice if they came again under a later one.
	Abandon(ctx context.Context, origin uint32, step uint64) error
	// Read passes visit the tallies within query.Tallies and sums the detail. A
	// bucket may come in several parts, in any order, each starting inside it.
	Read(ctx context.Context, query Query, visit func(clicks.Tally) error) (*Summary, error)
	// Tallies passes visit the tallies of some links within spans, in parts as Read does.
	Tallies(ctx context.Context, domain string, codes []string, spans []clicks.Span, visit func(code string, tally clicks.Tally) error) error
	// Daily passes visit people's clicks on some links, by day. A day may come in several parts.
	Daily(ctx context.Context, domain string, codes []string, days clicks.Span, visit func(code string, at clicks.Minute, clicks uint64)) error
	// Maintain does the store's housekeeping, and may drop minute tallies, sketches and
	// detail from before the horizon. It changes no answer within the horizon.
	Maintain(ctx context.Context, horizon clicks.Horizon) error
}

// Catalogue holds the newest event of every link.
type Catalogue interface {
	// LinkPlace is the zero Place for a new origin.
	LinkPlace(ctx context.Context, origin uint32) (eventlog.Place, error)
	// PutLinks keeps for each key what link.Apply would, and then stores next.
	PutLinks(ctx context.Context, origin uint32, next eventlog.Place, events []*pb.LinkEvent) error
	// List returns links in order, until they fill a Page.
	List(ctx context.Context, listing Listing) ([]Entry, error)
	// Domains lists the domains in which an owner, or for "" anyone, has links on a shelf. It may add others.
	Domains(ctx context.Context, owner string, shelf pb.Shelf) ([]string, error)
	// CountLinks is how many live links an owner, or for "" everyone, has on all domains.
	// If two regions claimed the same code, it may count both.
	CountLinks(ctx context.Context, owner string) (uint64, error)
	// LinkConversions passes visit some links' conversions of all time, by event and currency. Each link's are ordered by event.
	LinkConversions(ctx context.Context, domain string, codes []string, visit func(code string, sum ConversionSum)) error
	// RefreshSearch rewrites each SearchText that was stored without its plain spellings.
	// It must not run beside an Erase in another process.
	RefreshSearch(ctx context.Context) error
	// EachLink passes visit every link's encoded event, and about how many there are.
	EachLink(ctx context.Context, visit func(event []byte, total uint64) error) error
}

// Progress is how far an origin's clicks have been counted.
type Progress struct {
	eventlog.Place
	Step     uint64 // the number of groups appended; unlike Sequence it never falls
	Reserved uint64 // where the next group must end, or 0
	Ledger   []byte // opaque: the batches counted
	AsOf     time.Time
}

// Row is what a group adds to one link in one minute. A store rolls it up into
// every one of clicks.Tiers, so an old quarter of an hour from another store
// can be imported as a Row at its first minute.
type Row struct {
	Key   link.Key
	Owner string
	clicks.Tally
	Details []clicks.Detail
}

// Selection picks the links that match every field that is set, deleted ones too.
type Selection struct {
	Owner  string // "" is every owner but those whose names end in access.LoadOwnerSuffix
	Domain *string
	Term   string // a substring of the link's SearchText
}

// MaxSelected bounds the links with clicks, and MaxBuckets their buckets, that one query reads.
const (
	MaxSelected = 200_000
	MaxBuckets  = 1_000_000
)

// ErrTooMany means that a query is past one of those bounds.
var ErrTooMany = problem.Invalid("", "this covers more than the limit of %d links with clicks, or %d stored intervals: "+
	"name a domain, or ask for a shorter range or a wider interval", MaxSelected, MaxBuckets)

// Query asks for the clicks of a link, or of a selection. Each list of spans ascends without gaps.
type Query struct {
	Key     link.Key
	Among   *Selection
	Tallies []clicks.Span
	Detail  []clicks.Span
	Filter  clicks.Filter
	// CountsOnly lets a store leave the sketches out of the tallies.
	CountsOnly bool
}
