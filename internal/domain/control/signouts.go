package control

import (
	"maps"
	"slices"
	"time"

	pb "waypost/proto"
)

const (
	// maxSignOuts are kept for each principal. The oldest of a full list also ends every earlier session.
	maxSignOuts = 100
	// sweepEvery is how many sign-outs pass between sweeps. It is below forgetMargin, so that a sweep
	// meets each revoked key before it is forgotten.
	sweepEvery = forgetMargin / 2
)

// endedSessions remembers the sessions that were signed out, until they would have expired.
type endedSessions struct {
	// of has their expiry times in microseconds, in order, by principal.
	of         map[string][]int64
	sinceSweep int
}

func (s *State) endSession(event *pb.ControlEvent) {
	id, until := event.GetSessionEnded().GetPrincipalId(), event.GetSessionEnded().GetUntil().AsTime().UnixMicro()
	ended := s.endedSessions.of[id]
	place, known := slices.BinarySearch(ended, until)
	if known {
		return
	}
	ended = slices.Insert(ended, place, until)
	s.endedSessions.of[id] = ended[max(0, len(ended)-maxSignOuts):]
	s.endedSessions.sinceSweep++
	if s.endedSessions.sinceSweep >= sweepEvery {
		s.sweepSessions(event.GetAt().AsTime())
	}
}

// sweepSessions drops the principals whose ended sessions would be refused anyway.
func (s *State) sweepSessions(now time.Time) {
	s.endedSessions.sinceSweep = 0
	maps.DeleteFunc(s.endedSessions.of, func(id string, ended []int64) bool {
		_, revoked := s.revoked[id]
		return revoked || s.people.isErased(id) || slices.Max(ended) < now.UnixMicro()
	})
}

func (e *endedSessions) holds(end *pb.SessionEnd) bool {
	return slices.Contains(e.of[end.GetPrincipalId()], end.GetUntil().AsTime().UnixMicro())
}

// SessionEnded reports whether the principal's session with this expiry was signed out.
func (s *State) SessionEnded(principalID string, until time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	ended := s.endedSessions.of[principalID]
	place, found := slices.BinarySearch(ended, until.UnixMicro())
	return found || place == 0 && len(ended) == maxSignOuts
}
