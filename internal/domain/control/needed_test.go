package control

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

const (
	testOrigins = 3
	testMargin  = 3
	neverForget = 1 << 30
)

var (
	testRoot    = secret.Generate()
	testOwners  = []string{"ana", "ben", "cy"}
	testTargets = []Target{{Key: link.NewKey("", "a")}, {Key: link.NewKey("", "b")}, {Owner: "ben"}}
)

func fold(margin int, events ...[]*pb.ControlEvent) *State {
	state := New(testRoot, 0)
	state.ended.margin = margin
	for _, event := range slices.Concat(events...) {
		state.Apply(event)
	}
	return state
}

func compact(events []*pb.ControlEvent) (kept []*pb.ControlEvent) {
	state := fold(testMargin, events)
	for _, event := range events {
		if needed := state.Needed(event); needed != nil {
			kept = append(kept, needed)
		}
	}
	return kept
}

// history writes the regions' logs, with skewed clocks, retried appends and records that are taken away twice.
type history struct {
	random *rand.Rand
	logs   [testOrigins][]*pb.ControlEvent
	keys   []string
	shares []string
	blocks map[Target][]string
	hooks  []*pb.Webhook
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (h *history) addEvent(i int) {
	event := &pb.ControlEvent{
		Id: fmt.Sprint("e", i), Origin: h.random.Uint32N(testOrigins), At: timestamppb.New(time.Unix(int64(1000+i+h.random.IntN(20)), int64(i))),
	}
	owner, target := pick(h.random, testOwners), pick(h.random, testTargets)
	var key *pb.LinkKey
	if target.Owner == "" {
		key = target.Key.Proto()
	}
	recentShares := h.shares[max(0, len(h.shares)-3):]
	switch kind := h.random.IntN(160); {
	case kind >= 130:
		h.changeWebhook(event, owner)
	case kind >= 115 && len(h.shares) > 0:
		event.Change = &pb.ControlEvent_ShareRevoked{ShareRevoked: &pb.ShareRevocation{ShareIds: []string{pick(h.random, recentShares)}}}
	case kind >= 100:
		lapsed := recentShares[:h.random.IntN(len(recentShares)+1)]
		event.Change = &pb.ControlEvent_ShareCreated{ShareCreated: &pb.Share{Id: event.GetId(), Owner: owner, Tag: "spring", LapsedIds: lapsed}}
		h.shares = append(h.shares, event.GetId())
	case kind < 22 || len(h.keys) == 0:
		h.keys = append(h.keys, event.GetId())
		event.Change = &pb.ControlEvent_KeyCreated{KeyCreated: &pb.ApiKey{Id: event.GetId(), Owner: owner, Scope: pb.Scope_SCOPE_WRITE}}
	case kind < 24: // The operator's key, which any region can add at any time.
		h.keys = append(h.keys, "operator")
		event.Change = &pb.ControlEvent_KeyCreated{KeyCreated: &pb.ApiKey{Id: "operator", Owner: FirstOwner, Scope: pb.Scope_SCOPE_ADMIN}}
	case kind < 50:
		recent := h.keys[max(0, len(h.keys)-3):]
		event.Change = &pb.ControlEvent_KeyRevoked{KeyRevoked: &pb.Revocation{KeyId: pick(h.random, recent)}}
	case kind < 72:
		h.blocks[target] = append(h.blocks[target], event.GetId())
		event.Change = &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: key, Owner: target.Owner, Reason: event.GetId()}}
	case kind < 88:
		event.Change = &pb.ControlEvent_LinkUnblocked{LinkUnblocked: &pb.Unblock{Key: key, Owner: target.Owner, BlockIds: h.blocks[target]}}
		if h.random.IntN(5) > 0 {
			h.blocks[target] = nil
		}
	case kind < 91:
		event.Change = &pb.ControlEvent_OwnerSet{OwnerSet: &pb.OwnerSettings{
			Owner: owner, Version: uint64(1 + i/150), DefaultDomain: pick(h.random, testOwners) + ".example",
		}}
	case kind < 96:
		event.Origin = 0
		event.Change = &pb.ControlEvent_DomainSet{DomainSet: &pb.Domain{
			Host: owner + ".example", CodeStyle: pick(h.random, []string{"", "short"}), RootUrl: event.GetId(),
		}}
	case kind < 98:
		event.Change = &pb.ControlEvent_OwnerCreated{OwnerCreated: &pb.Owner{Name: owner}}
	case kind < 99:
		event.Change = &pb.ControlEvent_ErasureAsked{ErasureAsked: &pb.Erasure{Key: key, Owner: target.Owner}}
	default:
		event.Change = &pb.ControlEvent_ErasureConfirmed{ErasureConfirmed: &pb.ErasureStep{ErasureIds: []string{"e1"}, Step: string(Sealed)}}
	}
	h.logs[event.GetOrigin()] = append(h.logs[event.GetOrigin()], event)
	if (event.GetLinkBlocked() != nil || event.GetShareCreated() != nil || event.GetWebhookSet() != nil) && h.random.IntN(4) == 0 {
		h.logs[event.GetOrigin()] = append(h.logs[event.GetOrigin()], event)
	}
}

// changeWebhook also changes webhooks that are deleted, as a region does that has not heard of it.
func (h *history) changeWebhook(event *pb.ControlEvent, owner string) {
	kind := h.random.IntN(5)
	if kind == 0 || len(h.hooks) == 0 {
		h.hooks = append(h.hooks, &pb.Webhook{Id: event.GetId(), Owner: owner, Revision: 1, Url: event.GetId()})
		event.Change = &pb.ControlEvent_WebhookSet{WebhookSet: h.hooks[len(h.hooks)-1]}
		return
	}
	hook := pick(h.random, h.hooks[max(0, len(h.hooks)-3):])
	switch kind {
	case 1, 2:
		event.Change = &pb.ControlEvent_WebhookDeleted{WebhookDeleted: &pb.WebhookEnd{Id: hook.GetId()}}
	case 3:
		changed := &pb.Webhook{Id: hook.GetId(), Owner: hook.GetOwner(), Revision: 2 + h.random.Uint64N(2), Url: event.GetId()}
		event.Change = &pb.ControlEvent_WebhookSet{WebhookSet: changed}
	default:
		event.Change = &pb.ControlEvent_WebhookNoted{WebhookNoted: &pb.WebhookNote{Id: hook.GetId(), Owner: hook.GetOwner(), Paused: event.GetId()}}
	}
}

// interleaved merges the logs in runs, so that one is often far ahead of another.
func (h *history) interleaved() (events []*pb.ControlEvent) {
	logs := h.logs
	for len(slices.Concat(logs[:]...)) > 0 {
		origin := h.random.IntN(testOrigins)
		run := min(len(logs[origin]), 1+h.random.IntN(80))
		events = append(events, logs[origin][:run]...)
		logs[origin] = logs[origin][run:]
	}
	return events
}

// describe gives all that the state says about live records.
func describe(s *State) string {
	lines := []string{fmt.Sprint(s.Live(), s.Owners(), s.Erasures())}
	for _, key := range s.Keys("") {
		if key.RevokedAt.IsZero() || key.Scope == pb.Scope_SCOPE_ADMIN {
			lines = append(lines, fmt.Sprint(key.ID, key.Owner, key.CreatedAt, key.RevokedAt, s.Works(key.ID)))
		}
	}
	for _, owner := range testOwners {
		for _, share := range s.Shares(owner) {
			lines = append(lines, fmt.Sprint(share.ID, share.Owner, share.CreatedAt))
		}
		for _, webhook := range s.Webhooks(owner) {
			lines = append(lines, fmt.Sprint(webhook.GetId(), webhook.GetUrl(), webhook.ChangeID, webhook.Note.GetPaused()))
		}
		domain := owner + ".example"
		lines = append(lines, fmt.Sprint(s.LiveKeys(owner), s.SettingsOf(owner), s.DefaultDomainOf(owner), s.Domains()[domain], s.domainEvents[domain].restyledAt))
	}
	for _, target := range testTargets {
		for _, block := range s.Blocks(target) {
			lines = append(lines, fmt.Sprint(target, block.ID, block.Reason, block.At))
		}
	}
	for origin := range uint32(testOrigins) {
		lines = append(lines, fmt.Sprint(s.Confirmed("e1", origin, Sealed)))
	}
	return strings.Join(lines, "\n")
}

func TestASnapshotAndTheRestEqualAFullReplay(t *testing.T) {
	for seed := range uint64(100) {
		h := history{random: rand.New(rand.NewPCG(seed, 15)), blocks: map[Target][]string{}}
		for i := range 500 {
			h.addEvent(i)
		}
		events := h.interleaved()
		var snapshot []*pb.ControlEvent
		for at := 0; at < len(events); {
			next := min(len(events), at+1+h.random.IntN(150))
			rest := events[at:next]
			got, want := describe(fold(testMargin, snapshot, rest)), describe(fold(neverForget, events[:next]))
			if got != want {
				t.Fatalf("seed %d, a snapshot at %d and events up to %d:\n%s\nwant:\n%s", seed, at, next, got, want)
			}
			snapshot = compact(slices.Concat(snapshot, rest))
			at = next
		}
		if got, want := describe(fold(testMargin, snapshot)), describe(fold(neverForget, h.interleaved())); got != want {
			t.Fatalf("seed %d, against another order:\n%s\nwant:\n%s", seed, got, want)
		}
		if len(snapshot) > len(events)*2/3 {
			t.Fatalf("seed %d: the snapshot keeps %d of %d events", seed, len(snapshot), len(events))
		}
	}
}

func TestEndedRecordsLeaveMemoryAndSnapshots(t *testing.T) {
	var made, ended []*pb.ControlEvent
	for i := range 1000 {
		id, key := fmt.Sprint(i), &pb.LinkKey{Code: fmt.Sprint(i)}
		at := timestamppb.New(time.Unix(int64(1000+i), 0))
		made = append(made,
			&pb.ControlEvent{At: at, Id: id, Change: &pb.ControlEvent_WebhookSet{WebhookSet: &pb.Webhook{Id: id, Owner: "ana", Revision: 1}}},
			&pb.ControlEvent{At: at, Change: &pb.ControlEvent_ShareCreated{ShareCreated: &pb.Share{Id: id, Owner: "ana"}}},
			&pb.ControlEvent{At: at, Change: &pb.ControlEvent_KeyCreated{KeyCreated: &pb.ApiKey{Id: id, Owner: "ana"}}},
			&pb.ControlEvent{At: at, Id: id, Change: &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: key}}})
		ended = append(ended,
			&pb.ControlEvent{At: at, Origin: 1, Change: &pb.ControlEvent_WebhookDeleted{WebhookDeleted: &pb.WebhookEnd{Id: id}}},
			&pb.ControlEvent{At: at, Origin: 1, Change: &pb.ControlEvent_ShareRevoked{ShareRevoked: &pb.ShareRevocation{ShareIds: []string{id}}}},
			&pb.ControlEvent{At: at, Origin: 1, Change: &pb.ControlEvent_KeyRevoked{KeyRevoked: &pb.Revocation{KeyId: id}}},
			&pb.ControlEvent{At: at, Origin: 1, Change: &pb.ControlEvent_LinkUnblocked{LinkUnblocked: &pb.Unblock{Key: key, BlockIds: []string{id}}}})
	}
	latestFirst := slices.Clone(ended)
	slices.Reverse(latestFirst)
	for name, events := range map[string][]*pb.ControlEvent{
		"in order": slices.Concat(made, ended), "the latest ends first": slices.Concat(made, latestFirst), "ends arrive first": slices.Concat(ended, made),
	} {
		state, snapshot := fold(testMargin, events), compact(events)
		held := len(state.keys) + len(state.keysOf["ana"]) + len(state.revoked) + len(state.lifted) + len(state.blocks)
		held += len(state.shares.live) + len(state.shares.liveOf["ana"]) + len(state.shares.ended)
		held += len(state.webhooks.byID) + len(state.webhooks.of["ana"]) + len(state.webhooks.ended)
		if state.Live() != 1 || held > 6*testMargin || len(snapshot) > 4*testMargin+1 {
			t.Errorf("%s: %d live records, %d entries in memory and %d events in the snapshot", name, state.Live(), held, len(snapshot))
		}
		if !fold(testMargin, snapshot).MayHaveForgotten() {
			t.Errorf("%s: the snapshot's state claims to know every key", name)
		}
	}
}

func TestALiftedBlockIsNotForgottenBeforeItsRepeatCanArrive(t *testing.T) {
	block := func(id string, origin uint32) *pb.ControlEvent {
		return &pb.ControlEvent{Id: id, Origin: origin, Change: &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Owner: "ben"}}}
	}
	var events []*pb.ControlEvent
	ids := []string{"retried"}
	for i := range 10 * testMargin {
		ids = append(ids, fmt.Sprint(i))
		events = append(events, block(fmt.Sprint(i), 0))
	}
	unblock := &pb.ControlEvent{Origin: 1, Change: &pb.ControlEvent_LinkUnblocked{LinkUnblocked: &pb.Unblock{Owner: "ben", BlockIds: ids}}}
	events = append(events, block("retried", 0), unblock, block("retried", 0))
	if blocks := fold(testMargin, events).Blocks(Target{Owner: "ben"}); len(blocks) > 0 {
		t.Fatalf("%v came back", blocks)
	}
}

func TestASnapshotKeepsAKindOfEventThatThisBuildDoesNotKnow(t *testing.T) {
	if kept := compact([]*pb.ControlEvent{{Id: "new"}}); len(kept) != 1 {
		t.Fatalf("got %v", kept)
	}
}
