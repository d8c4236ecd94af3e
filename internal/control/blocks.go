package control

import (
	"cmp"
	"slices"
	"time"

	"waypost/internal/link"
	pb "waypost/proto"
)

// Block stops a link from redirecting, whatever its owner does.
type Block struct {
	ID, Reason string
	At         time.Time
	By         *pb.Actor
}

// OnBlockChange has changed called after a link's blocks change. It must come before Run.
func (s *State) OnBlockChange(changed func(link.Key)) {
	s.blockWatchers = append(s.blockWatchers, changed)
}

// Blocks lists the blocks in force on a link, oldest first.
func (s *State) Blocks(key link.Key) []Block {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.blocks[key])
}

func (s *State) block(event *pb.ControlEvent) {
	key, id := link.KeyOf(event.GetLinkBlocked().GetKey()), event.GetId()
	if s.lifted[id] || slices.ContainsFunc(s.blocks[key], func(b Block) bool { return b.ID == id }) {
		return
	}
	s.blocks[key] = append(s.blocks[key], Block{
		ID: id, Reason: event.GetLinkBlocked().GetReason(), At: event.GetAt().AsTime(), By: event.GetActor(),
	})
	slices.SortFunc(s.blocks[key], func(a, b Block) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
}

// unblock remembers the ids, since a block can arrive after its lifting from another region.
func (s *State) unblock(unblock *pb.Unblock) {
	for _, id := range unblock.GetBlockIds() {
		s.lifted[id] = true
	}
	key := link.KeyOf(unblock.GetKey())
	s.blocks[key] = slices.DeleteFunc(s.blocks[key], func(b Block) bool { return s.lifted[b.ID] })
	if len(s.blocks[key]) == 0 {
		delete(s.blocks, key)
	}
}
