package control

import (
	"cmp"
	"slices"
	"time"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Target is what a block or an erasure applies to: one link, or all of an owner's links.
type Target struct {
	Key   link.Key
	Owner string
}

// Record is a block, an unblock or an erasure.
type Record interface {
	GetKey() *pb.LinkKey
	GetOwner() string
}

// TargetOf is what a record is about.
func TargetOf(record Record) Target {
	if record.GetKey() != nil {
		return Target{Key: link.KeyOf(record.GetKey())}
	}
	return Target{Owner: record.GetOwner()}
}

// Covers reports whether the target includes an owner's link.
func (t Target) Covers(key link.Key, owner string) bool {
	return t == Target{Key: key} || owner != "" && t.Owner == owner
}

// Block stops a link from redirecting, whatever its owner does. On an owner it is a suspension.
type Block struct {
	ID, Reason string
	At         time.Time
	By         *pb.Actor
}

// OnBlockChange registers a function to call after a target is blocked, unblocked or erased. It must be
// called before the first Apply.
func (s *State) OnBlockChange(changed func(Target)) {
	s.blockWatchers = append(s.blockWatchers, changed)
}

// Blocks lists the blocks in force on a target, oldest first.
func (s *State) Blocks(target Target) []Block {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.blocks[target])
}

// Blocked lists the targets under a block, the latest first.
func (s *State) Blocked() (targets []Target) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for target := range s.blocks {
		targets = append(targets, target)
	}
	slices.SortFunc(targets, func(a, b Target) int { return compareBlocks(s.blocks[b][0], s.blocks[a][0]) })
	return targets
}

// Stopped reports whether a block, a suspension or an erasure keeps a link from redirecting, and why.
func (s *State) Stopped(key link.Key, owner string) (reason string, stopped bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.erasedLocked(key, owner) {
		return "it is being erased", true
	}
	if blocks := s.blocks[Target{Key: key}]; len(blocks) > 0 {
		return blocks[len(blocks)-1].Reason, true
	}
	if blocks := s.blocks[Target{Owner: owner}]; len(blocks) > 0 {
		return "its owner is suspended: " + blocks[len(blocks)-1].Reason, true
	}
	return "", false
}

func compareBlocks(a, b Block) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) }

func (s *State) block(event *pb.ControlEvent) {
	target, id := TargetOf(event.GetLinkBlocked()), event.GetId()
	if s.lifted[id] || slices.ContainsFunc(s.blocks[target], func(b Block) bool { return b.ID == id }) {
		return
	}
	s.blocks[target] = append(s.blocks[target], Block{
		ID: id, Reason: event.GetLinkBlocked().GetReason(), At: event.GetAt().AsTime(), By: event.GetActor(),
	})
	slices.SortFunc(s.blocks[target], compareBlocks)
}

// unblock remembers the ids, since a block can arrive after its lifting from another region.
func (s *State) unblock(unblock *pb.Unblock) {
	for _, id := range unblock.GetBlockIds() {
		s.lifted[id] = true
	}
	target := TargetOf(unblock)
	s.blocks[target] = slices.DeleteFunc(s.blocks[target], func(b Block) bool { return s.lifted[b.ID] })
	if len(s.blocks[target]) == 0 {
		delete(s.blocks, target)
	}
}
