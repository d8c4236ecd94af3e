package scanner

import (
	"context"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// job is the destinations of one link that are still to be checked.
type job struct {
	key          link.Key
	owner        string
	origin       uint32
	destinations []string
	// changedAt is zero unless a change brought it while scanning was on.
	changedAt time.Time
	// event is its place in its lane's page.
	event int
	// retry is set if it is another try.
	retry *pb.ScanRetry
}

// queue holds the jobs of the next turns.
type queue struct{ jobs []*job }

func (q *queue) add(j *job) {
	if len(j.destinations) > 0 {
		q.jobs = append(q.jobs, j)
	}
}

// size counts destinations.
func (q *queue) size() (size int) {
	for _, j := range q.jobs {
		size += len(j.destinations)
	}
	return size
}

// webDestinations lists a link's http and https destinations, each once. A deleted link has none.
func webDestinations(state *pb.LinkEvent) (destinations []string) {
	if state.GetDeleted() {
		return nil
	}
	seen := map[string]bool{}
	for _, destination := range link.Destinations(state.GetSettings()) {
		if !seen[destination] && isWeb(destination) {
			seen[destination] = true
			destinations = append(destinations, destination)
		}
	}
	return destinations
}

// isWeb ignores case, as browsers do. A link keeps its destination as it was typed.
func isWeb(destination string) bool {
	scheme, _, _ := strings.Cut(destination, ":")
	return strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http")
}

// newDestinations are those that a change added, and that its link still has. One that is gone now is checked if it returns.
func newDestinations(before, change, current *pb.LinkEvent) []string {
	had, has := setOf(webDestinations(before)), setOf(webDestinations(current))
	return slices.DeleteFunc(webDestinations(change), func(destination string) bool { return had[destination] || !has[destination] })
}

func setOf(texts []string) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		set[text] = true
	}
	return set
}

func jobFor(current *pb.LinkEvent, destinations []string) *job {
	return &job{key: link.KeyOf(current.GetKey()), owner: current.GetOwner(), origin: current.GetOrigin(), destinations: destinations}
}

// jobOfChange compares a change with the version before it.
func (s *Scanner) jobOfChange(ctx context.Context, change *pb.LinkEvent) (*job, error) {
	view := s.Reader.View
	current, err := view.Get(ctx, link.KeyOf(change.GetKey()))
	if err != nil {
		return nil, err
	}
	if current == nil || link.RankOf(change).Beats(link.RankOf(current)) { // The view follows the log by itself, and can be behind.
		current = change
	}
	before, err := view.Version(ctx, current, change.GetVersion()-1)
	return jobFor(current, newDestinations(before, change, current)), err
}

// jobOfLink has all of a link's destinations, or none if another region scans it.
func (s *Scanner) jobOfLink(ctx context.Context, key link.Key) (*job, error) {
	current, err := s.Reader.View.Get(ctx, key)
	if current == nil || !s.hosts(current.GetOrigin()) {
		return new(job), err
	}
	return jobFor(current, webDestinations(current)), nil
}

func (s *Scanner) hosts(id uint32) bool {
	origin := s.Reader.Mesh.Origin(id)
	return origin != nil && origin.Hosted
}
