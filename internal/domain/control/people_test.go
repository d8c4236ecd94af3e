package control

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	pb "waypost/proto"
)

// peopleHistory writes events about the latest few members from any region, as regions do that are cut off.
type peopleHistory struct {
	history
	members []*pb.Invitation
	people  []*pb.Person
}

func (h *peopleHistory) addEvent(i int) {
	id := fmt.Sprint("e", i)
	event := &pb.ControlEvent{Id: id, Origin: h.random.Uint32N(testOrigins), At: timestamppb.New(time.Unix(int64(1000+i), 0))}
	role := pick(h.random, []pb.Scope{pb.Scope_SCOPE_READ, pb.Scope_SCOPE_LINKS, pb.Scope_SCOPE_WRITE})
	fresh := &pb.Invitation{MemberId: id, Owner: pick(h.random, testOwners), Role: role, Email: id}
	recent := fresh
	if len(h.members) > 0 {
		recent = pick(h.random, h.members[max(0, len(h.members)-3):])
	}
	newcomer := &pb.Person{Id: id, Email: id, Verifier: []byte(id), CreatedAt: event.GetAt(), FirstOwner: recent.GetOwner()}
	switch kind := h.random.IntN(100); {
	case kind < 5 || len(h.people) == 0:
		h.members = append(h.members, fresh)
		h.people = append(h.people, newcomer)
		event.Change = &pb.ControlEvent_MemberJoined{MemberJoined: &pb.Joining{MemberId: id, Owner: fresh.GetOwner(), PersonId: id, Person: newcomer, GroupRole: role}}
	case kind < 30:
		h.members = append(h.members, fresh)
		event.Change = &pb.ControlEvent_MemberInvited{MemberInvited: fresh}
	case kind < 40:
		h.people = append(h.people, newcomer)
		event.Change = &pb.ControlEvent_MemberJoined{MemberJoined: &pb.Joining{MemberId: recent.GetMemberId(), PersonId: id, Person: newcomer}}
	case kind < 48:
		event.Change = &pb.ControlEvent_MemberJoined{MemberJoined: &pb.Joining{MemberId: recent.GetMemberId(), PersonId: pick(h.random, h.people).GetId()}}
	case kind < 63:
		event.Change = &pb.ControlEvent_RoleChanged{RoleChanged: &pb.RoleChange{MemberId: recent.GetMemberId(), Role: role, Revision: 1 + h.random.Uint64N(2)}}
	case kind < 80:
		event.Change = &pb.ControlEvent_MemberRemoved{MemberRemoved: &pb.Removal{MemberIds: []string{recent.GetMemberId()}}}
	case kind < 92:
		known := pick(h.random, h.people)
		event.Change = &pb.ControlEvent_PersonChanged{PersonChanged: &pb.Person{
			Id: known.GetId(), Email: id, Verifier: []byte(id), CreatedAt: known.GetCreatedAt(), FirstOwner: known.GetFirstOwner(),
			Era: h.random.Uint64N(2), Revision: 1 + h.random.Uint64N(2),
		}}
	case kind < 94:
		event.Change = &pb.ControlEvent_PersonErased{PersonErased: &pb.PersonErasure{Id: pick(h.random, h.people).GetId()}}
	default:
		event.Change = &pb.ControlEvent_SessionEnded{SessionEnded: &pb.SessionEnd{PrincipalId: "key", Until: event.GetAt()}}
	}
	h.logs[event.GetOrigin()] = append(h.logs[event.GetOrigin()], event)
}

func describePeople(s *State) string {
	lines := []string{fmt.Sprint(s.Live(), s.PersonErasures(), s.endedSessions.of)}
	for _, owner := range testOwners {
		lines = append(lines, fmt.Sprint(s.PeopleBroughtBy(owner)))
		for _, member := range s.Members(owner) {
			lines = append(lines, fmt.Sprint(member.ID, member.Role, member.PersonID, member.Invitation.GetEmail()))
		}
	}
	for _, person := range s.People() {
		lines = append(lines, fmt.Sprint(person.GetId(), person.GetEmail(), len(s.PeopleWith(person.GetVerifier())), len(s.Memberships(person.GetId()))))
	}
	return strings.Join(lines, "\n")
}

func TestPeopleAreTheSameInAnyOrderAndFromASnapshot(t *testing.T) {
	for seed := range uint64(100) {
		h := peopleHistory{history: history{random: rand.New(rand.NewPCG(seed, 18))}}
		for i := range 300 {
			h.addEvent(i)
		}
		var snapshot []*pb.ControlEvent
		for events := range slices.Chunk(h.interleaved(), 70) {
			snapshot = compact(slices.Concat(snapshot, events))
		}
		got, want := describePeople(fold(testMargin, snapshot)), describePeople(fold(neverForget, h.interleaved()))
		if got != want {
			t.Fatalf("seed %d:\n%s\nwant:\n%s", seed, got, want)
		}
	}
}

func TestTheOldestKeptSignOutEndsEarlierSessions(t *testing.T) {
	state := New(testRoot, 0)
	for second := range int64(3 * maxSignOuts) {
		end := &pb.SessionEnd{PrincipalId: "key", Until: &timestamppb.Timestamp{Seconds: 2 * second}}
		state.Apply(&pb.ControlEvent{Change: &pb.ControlEvent_SessionEnded{SessionEnded: end}})
	}
	for second, want := range map[int64]bool{0: true, 1: true, 4*maxSignOuts + 1: false, 4*maxSignOuts + 2: true} {
		if got := state.SessionEnded("key", time.Unix(second, 0)); got != want {
			t.Errorf("the session until second %d has ended: %v, want %v", second, got, want)
		}
	}
	if kept := len(state.endedSessions.of["key"]); kept != maxSignOuts {
		t.Errorf("%d sign-outs are kept", kept)
	}
}

func TestASessionOfEitherFormatWorksUntilItExpires(t *testing.T) {
	state, until := New(testRoot, 0), time.Unix(2000, 0)
	for _, token := range []string{state.sign("key.2000"), state.SealSession(access.Principal{KeyID: "key", Session: access.Session{Until: until}})} {
		actor, session, err := state.OpenSession(token, until)
		if err != nil || actor.GetKeyId() != "key" || !session.Until.Equal(until) {
			t.Errorf("%s opens as %v until %v: %v", token, actor, session.Until, err)
		}
		if _, _, err := state.OpenSession(token, until.Add(time.Second)); err == nil {
			t.Errorf("%s works after its expiry", token)
		}
	}
}

func TestASignOnAcceptsOnlyTheLatestInvitationOfEachNewOwner(t *testing.T) {
	state, ada := New(testRoot, 0), &pb.Person{Id: "ada", Email: "ada@example.org"}
	state.Apply(&pb.ControlEvent{Change: &pb.ControlEvent_KeyCreated{KeyCreated: &pb.ApiKey{Id: "key", Scope: pb.Scope_SCOPE_ADMIN}}})
	for i, id := range []string{"a1", "b1", "c1", "a2", "b2", "c2"} {
		state.Apply(&pb.ControlEvent{
			At: &timestamppb.Timestamp{Seconds: int64(i)}, Actor: &pb.Actor{KeyId: "key"},
			Change: &pb.ControlEvent_MemberInvited{MemberInvited: &pb.Invitation{
				MemberId: id, Owner: id[:1], Email: ada.GetEmail(), ExpiresAt: &timestamppb.Timestamp{Seconds: 100},
			}},
		})
	}
	state.Apply(&pb.ControlEvent{Id: "e", Change: &pb.ControlEvent_MemberJoined{MemberJoined: &pb.Joining{MemberId: "b1", PersonId: "ada", Person: ada}}})
	var got []string
	for _, invitation := range state.InvitationsFor(ada, time.Unix(50, 0)) {
		got = append(got, invitation.ID)
	}
	if want := []string{"a2", "c2"}; !slices.Equal(got, want) {
		t.Errorf("she accepts %q, want %q", got, want)
	}
}

func TestOnlyAnErasedPersonIsCalledErased(t *testing.T) {
	state := New(testRoot, 0)
	state.Apply(&pb.ControlEvent{Id: "e", Change: &pb.ControlEvent_PersonErased{PersonErased: &pb.PersonErasure{Id: "ada"}}})
	for id, want := range map[string]string{"ada": "an erased person", "ben": "a new person"} {
		if got := state.NameOf(&pb.Actor{PersonId: id}); got != want {
			t.Errorf("%s is called %q, want %q", id, got, want)
		}
	}
}
