package service

import (
	"slices"
	"strconv"
	"testing"

	pb "waypost/proto"
)

// numbered is a list in which each link's clicks are its place. It cuts pages short, as large links do.
type numbered struct {
	total, read int
	marks       []bookmark
}

func (n *numbered) get(wanted LinkRange) (places []int, err error) {
	route, err := planWalk(wanted, n.total, n.marks)
	if err != nil {
		return nil, err
	}
	fetch := func(cursor string, limit int) (*pb.LinkPage, error) {
		first, _ := strconv.Atoi(cursor) // The empty cursor is 0.
		end := min(first+min(limit, 150), n.total)
		page := new(pb.LinkPage)
		for place := first; place < end; place++ {
			if route.backwards {
				page.Links = append(page.Links, &pb.ListedLink{Clicks: uint64(n.total - 1 - place)})
			} else {
				page.Links = append(page.Links, &pb.ListedLink{Clicks: uint64(place)})
			}
		}
		if end < n.total {
			page.NextCursor = strconv.Itoa(end)
		}
		n.read += end - first
		return page, nil
	}
	marks, err := route.run(fetch, func(page *pb.LinkPage) error {
		for _, link := range page.GetLinks() {
			places = append(places, int(link.GetClicks()))
		}
		return nil
	})
	if route.backwards {
		slices.Reverse(places)
	} else {
		n.marks = marks
	}
	return places, err
}

func (n *numbered) expect(t *testing.T, offset, limit int) {
	t.Helper()
	var want []int
	for place := offset; place < min(offset+limit, n.total); place++ {
		want = append(want, place)
	}
	if got, err := n.get(LinkRange{Offset: offset, Limit: limit}); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%d links from %d: got %.100v, %v", limit, offset, got, err)
	}
}

func TestPagingThroughALongListReadsEachLinkAboutOnce(t *testing.T) {
	list := &numbered{total: 300_007}
	for offset := 0; offset < list.total+500; offset += 500 {
		list.expect(t, offset, 500)
		list.expect(t, offset, 500) // As after a lost answer.
	}
	if list.read > 2*list.total+10*cheapSkip {
		t.Errorf("two passes read %d links", list.read)
	}
}

func TestAJumpIntoALongListIsBounded(t *testing.T) {
	for _, offset := range []int{0, 10, maxSkipped, 1_000_000 - maxSkipped - 10, 999_995, 1_000_000} {
		(&numbered{total: 1_000_000}).expect(t, offset, 10)
	}
	list := &numbered{total: 1_000_000}
	if _, err := list.get(LinkRange{Offset: maxSkipped + 1, Limit: 10}); err == nil || list.read > 0 {
		t.Errorf("a page out of reach: read %d links, and got %v", list.read, err)
	}
}

func TestPagesNearAnEndIgnoreBookmarks(t *testing.T) {
	list := &numbered{total: 1_000_000, marks: []bookmark{{offset: 10, cursor: "7"}}}
	list.expect(t, 10, 10)
}
