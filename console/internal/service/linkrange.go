package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// The catalogue has cursors and no offsets. So a range of links is reached by skipping, from either end
// of the list or from where the caller's last range began or ended.
const (
	maxSkipped = 50_000
	// A bookmark's offset drifts as links come and go, so it serves only beyond cheapSkip links from both ends.
	cheapSkip    = 2000
	bookmarkLife = 10 * time.Minute
	maxReaders   = 4096
	walkedAtOnce = 200
)

// LinkRange is a part of the list of all live links, which is in the order of their creation.
type LinkRange struct {
	OldestFirst   bool
	Offset, Limit int
}

// LinksInRange gives a range of the links that a principal can list, each as convert makes it, and the number of all.
func LinksInRange[T any](ctx context.Context, s *Service, who access.Principal, wanted LinkRange, convert func(*api.ListedLink) (T, error)) (links []T, total int, err error) {
	owner, err := s.ownerFilter(who, "")
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return nil, 0, err
	}
	defer cancel()
	count, err := s.CountLinks(ctx, who)
	if err != nil {
		return nil, 0, err
	}
	reader := listReader{owner: owner, keyID: who.KeyID, oldestFirst: wanted.OldestFirst}
	route, err := planWalk(wanted, int(count), s.bookmarks.of(reader, time.Now()))
	if err != nil {
		return nil, 0, err
	}
	query := &pb.ListQuery{
		Owner: owner, Sort: "newest", After: s.view.Cursors.Positions(), Whole: true, EveryDomain: true, WithoutConversions: true,
	}
	if wanted.OldestFirst != route.backwards {
		query.Sort = "oldest"
	}
	fetch := func(cursor string, limit int) (*pb.LinkPage, error) {
		query.Cursor, query.Limit = cursor, uint32(limit)
		return s.pageOf(ctx, who, everyDomain, query)
	}
	keep := func(link *api.ListedLink) error {
		converted, err := convert(link)
		links = append(links, converted)
		return err
	}
	marks, err := route.run(fetch, func(page *pb.LinkPage) error {
		return s.reads.turns.Do(ctx, who.Owner, func() error { return s.visitPage(ctx, page, keep) })
	})
	if err != nil {
		return nil, 0, err
	}
	if route.backwards {
		slices.Reverse(links)
	} else {
		s.bookmarks.set(reader, marks, time.Now())
	}
	return links, int(count), nil
}

// bookmark is the cursor that follows the first offset links. Its zero value is the start of a list.
type bookmark struct {
	offset int
	cursor string
}

// walk takes the links from offset to end, which count from the list's far end if it goes backwards.
type walk struct {
	backwards   bool
	from        bookmark
	offset, end int
}

func (w walk) skipped() int { return w.offset - w.from.offset }

// planWalk finds the shortest way to a range.
func planWalk(wanted LinkRange, total int, marks []bookmark) (walk, error) {
	if wanted.Offset >= total {
		return walk{}, nil
	}
	forwards := walk{offset: wanted.Offset, end: wanted.Offset + min(wanted.Limit, total-wanted.Offset)}
	backwards := walk{backwards: true, offset: total - forwards.end, end: total - forwards.offset}
	if min(forwards.skipped(), backwards.skipped()) > cheapSkip {
		for _, mark := range marks {
			if forwards.from.offset < mark.offset && mark.offset <= wanted.Offset {
				forwards.from = mark
			}
		}
	}
	best := forwards
	if backwards.skipped() < forwards.skipped() {
		best = backwards
	}
	if best.skipped() > maxSkipped {
		return best, problem.Invalid("page",
			"this page is more than %d links from both ends of the list: ask for the pages in order, or use /v1/links", maxSkipped)
	}
	return best, nil
}

// run passes the wanted pages to take, and gives bookmarks for where they begin and end.
func (w walk) run(fetch func(cursor string, limit int) (*pb.LinkPage, error), take func(*pb.LinkPage) error) (marks []bookmark, err error) {
	at := w.from
	for at.offset < w.end {
		if at.offset == w.offset {
			marks = append(marks, at)
		}
		skipping := at.offset < w.offset
		goal := w.end
		if skipping {
			goal = w.offset
		}
		page, err := fetch(at.cursor, min(goal-at.offset, walkedAtOnce))
		if err == nil && !skipping {
			err = take(page)
		}
		if err != nil || page.GetNextCursor() == "" {
			return marks, err
		}
		at = bookmark{offset: at.offset + len(page.GetLinks()), cursor: page.GetNextCursor()}
	}
	return append(marks, at), nil
}

// listReader is a key that pages through one list.
type listReader struct {
	owner, keyID string
	oldestFirst  bool
}

// bookmarks holds each reader's last range. With no room, it forgets another's at random.
type bookmarks struct {
	mu       sync.Mutex
	byReader map[listReader]lastRange
}

type lastRange struct {
	marks []bookmark
	at    time.Time
}

func (b *bookmarks) of(reader listReader, now time.Time) []bookmark {
	b.mu.Lock()
	defer b.mu.Unlock()
	last := b.byReader[reader]
	if now.Sub(last.at) > bookmarkLife {
		return nil
	}
	return last.marks
}

func (b *bookmarks) set(reader listReader, marks []bookmark, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byReader, reader)
	for other := range b.byReader {
		if len(b.byReader) < maxReaders {
			break
		}
		delete(b.byReader, other)
	}
	b.byReader[reader] = lastRange{marks, now}
}
