package control

import (
	"bytes"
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
	// Findings are what a scanner made the block for.
	Findings [][]byte

	born birth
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

// HasBlock reports whether the block of this id is in force on the target, or known to be lifted.
func (s *State) HasBlock(target Target, id string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.hasBlockLocked(target, id)
}

func (s *State) hasBlockLocked(target Target, id string) bool {
	_, lifted := s.lifted[id]
	return lifted || s.findBlock(target, id) >= 0
}

// KnowsFinding reports whether a scanner's finding blocks the target now, or did until an admin lifted the block.
func (s *State) KnowsFinding(target Target, finding []byte) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.overruled[string(finding)] || slices.ContainsFunc(s.blocks[target], func(b Block) bool {
		return slices.ContainsFunc(b.Findings, func(other []byte) bool { return bytes.Equal(other, finding) })
	})
}

func (s *State) findBlock(target Target, id string) int {
	return slices.IndexFunc(s.blocks[target], func(b Block) bool { return b.ID == id })
}

func (s *State) block(event *pb.ControlEvent, born birth) {
	target, id := TargetOf(event.GetLinkBlocked()), event.GetId()
	if arrived, lifted := s.lifted[id]; lifted && !arrived {
		s.retireBlock(id, born)
	}
	if s.hasBlockLocked(target, id) {
		return
	}
	s.liveBlocks++
	s.blocks[target] = append(s.blocks[target], Block{
		ID: id, Reason: event.GetLinkBlocked().GetReason(), At: event.GetAt().AsTime(), By: event.GetActor(), born: born,
		Findings: event.GetLinkBlocked().GetFindings(),
	})
	slices.SortFunc(s.blocks[target], compareBlocks)
}

// unblock remembers the ids, since a block can arrive after its lifting from another region.
func (s *State) unblock(unblock *pb.Unblock) {
	target := TargetOf(unblock)
	for _, finding := range unblock.GetFindings() {
		s.overruled[string(finding)] = true
	}
	for _, id := range unblock.GetBlockIds() {
		if i := s.findBlock(target, id); i >= 0 {
			s.retireBlock(id, s.blocks[target][i].born)
			s.blocks[target] = slices.Delete(s.blocks[target], i, i+1)
			s.liveBlocks--
		} else if _, lifted := s.lifted[id]; !lifted {
			s.lifted[id] = false
		}
	}
	if len(s.blocks[target]) == 0 {
		delete(s.blocks, target)
	}
}

// retireBlock has a lifted block forgotten in time.
func (s *State) retireBlock(id string, born birth) {
	s.lifted[id] = true
	s.ended.add(born, func() { delete(s.lifted, id) })
}
