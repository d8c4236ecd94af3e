package control

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

const shareTokenPrefix = "wpshare_"

// ErrNoShare is all that a share's reader is told, since the cause is the owner's business.
var ErrNoShare = problem.New(http.StatusUnauthorized, "", "these stats are not shared any more, or the address is incomplete")

// Share is a read-only view of a link's or a tag's stats, without its token.
type Share struct {
	access.Share
	Owner, Name string
	// Conversions lets its readers see conversions and their amounts.
	Conversions bool
	By          *pb.Actor
	CreatedAt   time.Time
	// ExpiresAt is zero for a share that does not expire.
	ExpiresAt time.Time

	hash []byte
	born birth
}

// Expired reports whether the share's time is up.
func (s Share) Expired(now time.Time) bool { return !s.ExpiresAt.IsZero() && !now.Before(s.ExpiresAt) }

// shareRecords is the state's part for shares.
type shareRecords struct {
	hashKey [32]byte
	live    map[string]*Share
	liveOf  map[string]map[*Share]struct{} // By owner.
	// ended is true for a share that has arrived, and false for one that is still on its way.
	ended map[string]bool
}

func newShareRecords(root secret.Root) shareRecords {
	return shareRecords{
		hashKey: root.Key(secret.Shares), live: map[string]*Share{}, liveOf: map[string]map[*Share]struct{}{}, ended: map[string]bool{},
	}
}

// NewShareToken makes the secret of a new share.
func NewShareToken() string { return shareTokenPrefix + strings.ToLower(rand.Text()) }

// IsShareToken tells a share's token from a key's.
func IsShareToken(token string) bool { return strings.HasPrefix(token, shareTokenPrefix) }

// HashShareToken gives the id of a token's share, and the keyed hash that is stored in the token's place.
func (s *State) HashShareToken(token string) (id string, hash []byte) {
	sum := secret.MAC(s.shares.hashKey, token)
	return hex.EncodeToString(sum[:8]), sum[:]
}

// ShareCreated is the share that an event creates.
func ShareCreated(event *pb.ControlEvent) Share {
	created := event.GetShareCreated()
	share := Share{
		Share: access.Share{ID: created.GetId(), Link: link.KeyOf(created.GetKey()), Tag: created.GetTag()},
		Owner: created.GetOwner(), Name: created.GetName(), Conversions: created.GetConversions(),
		By: event.GetActor(), CreatedAt: event.GetAt().AsTime(), hash: created.GetHash(),
	}
	if created.GetExpiresAt() != nil {
		share.ExpiresAt = created.GetExpiresAt().AsTime()
	}
	return share
}

func (s *State) addShare(event *pb.ControlEvent, born birth) {
	s.endShares(event.GetShareCreated().GetLapsedIds())
	share := ShareCreated(event)
	share.born = born
	arrived, ended := s.shares.ended[share.ID]
	if ended && !arrived {
		s.retireShare(share.ID, born)
	}
	if ended || s.shares.live[share.ID] != nil {
		return
	}
	s.shares.live[share.ID] = &share
	addToSet(s.shares.liveOf, share.Owner, &share)
}

// endShares remembers the ids, since a share can arrive after its end from another region.
func (s *State) endShares(ids []string) {
	for _, id := range ids {
		share := s.shares.live[id]
		if share != nil {
			delete(s.shares.live, id)
			removeFromSet(s.shares.liveOf, share.Owner, share)
			s.retireShare(id, share.born)
		} else if !s.shareEndedLocked(id) {
			s.shares.ended[id] = false
		}
	}
}

// retireShare has an ended share forgotten in time.
func (s *State) retireShare(id string, born birth) {
	s.shares.ended[id] = true
	s.ended.add(born, func() { delete(s.shares.ended, id) })
}

func (s *State) shareEndedLocked(id string) bool {
	_, ended := s.shares.ended[id]
	return ended
}

// withoutForgottenShares is Needed for both kinds of a share's events.
func (s *State) withoutForgottenShares(event *pb.ControlEvent) *pb.ControlEvent {
	remembered := func(ids []string) []string {
		return slices.DeleteFunc(ids, func(id string) bool { return !s.shareEndedLocked(id) })
	}
	trimmed := proto.CloneOf(event)
	if created := trimmed.GetShareCreated(); created != nil {
		if s.knowsShareLocked(created.GetId()) {
			created.LapsedIds = remembered(created.GetLapsedIds())
			return trimmed
		}
		trimmed.Change = &pb.ControlEvent_ShareRevoked{ShareRevoked: &pb.ShareRevocation{ShareIds: created.GetLapsedIds()}}
	}
	revocation := trimmed.GetShareRevoked()
	revocation.ShareIds = remembered(revocation.GetShareIds())
	if len(revocation.ShareIds) == 0 {
		return nil
	}
	return trimmed
}

// Share finds a share that is not revoked. It may have expired or stopped.
func (s *State) Share(id string) (Share, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if share := s.shares.live[id]; share != nil {
		return *share, true
	}
	return Share{}, false
}

// Shares lists an owner's shares that are not revoked, or everyone's for "", the latest first.
func (s *State) Shares(owner string) (shares []Share) {
	s.mu.RLock()
	if owner == "" {
		for _, share := range s.shares.live {
			shares = append(shares, *share)
		}
	}
	for share := range s.shares.liveOf[owner] {
		shares = append(shares, *share)
	}
	s.mu.RUnlock() // Before sorting, since visits need the lock too.
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return shares
}

// KnowsShare reports whether a share has arrived or ended, and is not forgotten yet.
func (s *State) KnowsShare(id string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.knowsShareLocked(id)
}

func (s *State) knowsShareLocked(id string) bool {
	return s.shares.live[id] != nil || s.shareEndedLocked(id)
}

// WhyStopped tells a share's owner why it does not work, and is empty if it does. Only the link itself
// tells whether it has moved to another owner.
func (s *State) WhyStopped(share Share, now time.Time) string {
	switch {
	case share.Expired(now):
		return "it has expired"
	case s.Erased(share.Link, share.Owner):
		return "what it showed was erased"
	case len(s.Blocks(Target{Owner: share.Owner})) > 0:
		return "its owner is suspended"
	}
	// Otherwise a leaked key, or someone about to leave, could keep a way in.
	maker, err := s.PrincipalOf(share.By)
	if err != nil || !access.May(maker, access.CreateShare, access.Resource{Owner: share.Owner}) {
		return "whoever made it may no longer share"
	}
	return ""
}

// ReaderWith is the principal of whoever has a share's token. Its error is ErrNoShare.
func (s *State) ReaderWith(token string, now time.Time) (access.Principal, error) {
	id, hash := s.HashShareToken(token)
	share, found := s.Share(id)
	if !found || subtle.ConstantTimeCompare(share.hash, hash) != 1 || s.WhyStopped(share, now) != "" {
		return access.Principal{}, ErrNoShare
	}
	return access.Principal{Owner: share.Owner, Share: &share.Share}, nil
}
