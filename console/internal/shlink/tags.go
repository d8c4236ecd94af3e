package shlink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// A tag exists only on its links, so to rename or delete it is to edit each of them.
const (
	maxRetagged     = 1000
	maxTagsDeleted  = 50
	concurrentEdits = 8
	// retagTimeout ends a call well before the server would cut its answer off.
	retagTimeout = 30 * time.Second
	// longestEditWait is the longest Retry-After that an edit waits for.
	longestEditWait = 10 * time.Second
	// A retry of a rename looks for the first try's edit among each link's last versionsSearched versions.
	versionsSearched  = 5
	retagCheckTimeout = 10 * time.Second
)

var errTooManyToRetag = problem.Invalid("tags", "this would change more than the limit of %d links: use /v1/bulk/edit", maxRetagged)

type tagStats struct {
	Tag            string        `json:"tag"`
	ShortURLsCount int           `json:"shortUrlsCount"`
	VisitsSummary  visitsSummary `json:"visitsSummary"`

	folded string
}

var tagOrders = map[string]func(a, b *tagStats) int{
	"tag":            func(a, b *tagStats) int { return cmp.Compare(a.folded, b.folded) },
	"shortUrlsCount": func(a, b *tagStats) int { return cmp.Compare(a.ShortURLsCount, b.ShortURLsCount) },
	"visits":         func(a, b *tagStats) int { return cmp.Compare(a.VisitsSummary.Total, b.VisitsSummary.Total) },
	"nonBotVisits":   func(a, b *tagStats) int { return cmp.Compare(a.VisitsSummary.NonBots, b.VisitsSummary.NonBots) },
}

func (s *server) listTags(r *http.Request, who access.Principal) (any, error) {
	tags, err := s.tagPage(r, who, map[string]func(a, b *tagStats) int{"tag": tagOrders["tag"]})
	names := make([]string, len(tags.Data))
	for i, tag := range tags.Data {
		names[i] = tag.Tag
	}
	return map[string]any{"tags": page[string]{Data: names, Pagination: tags.Pagination}}, err
}

func (s *server) listTagStats(r *http.Request, who access.Principal) (any, error) {
	tags, err := s.tagPage(r, who, tagOrders)
	return map[string]any{"tags": tags}, err
}

// tagPage sorts by name if the field asked for is not among orders.
func (s *server) tagPage(r *http.Request, who access.Principal, orders map[string]func(a, b *tagStats) int) (page[*tagStats], error) {
	q := queryOf(r)
	search, asked, compare := api.FoldTag(q.text("searchTerm")), q.paging(everyItem), order(q, orders, "tag-ASC", orders["tag"])
	if err := q.check(); err != nil {
		return page[*tagStats]{}, err
	}
	links, err := s.collect(r.Context(), who, filter{})
	if err != nil {
		return page[*tagStats]{}, err
	}
	began := time.Now()
	tags := slices.DeleteFunc(tagsOf(links), func(tag *tagStats) bool { return !strings.Contains(tag.folded, search) })
	slices.SortStableFunc(tags, compare)
	s.api.Charge(r.Context(), time.Since(began))
	return pageOf(tags, asked), nil
}

// tagsOf sums the links by tag, in the order of the tags' names. A tag is spelled as on its first link.
func tagsOf(links []*shortURL) []*tagStats {
	tags := map[string]*tagStats{}
	for _, link := range links {
		for _, name := range link.Tags {
			folded := api.FoldTag(name)
			if tags[folded] == nil {
				tags[folded] = &tagStats{Tag: name, folded: folded}
			}
			tags[folded].ShortURLsCount++
			tags[folded].VisitsSummary.add(link.VisitsSummary)
		}
	}
	return slices.SortedFunc(maps.Values(tags), tagOrders["tag"])
}

type renameBody struct {
	OldName string `json:"oldName,omitempty"`
	NewName string `json:"newName,omitempty"`
}

func (s *server) renameTag(r *http.Request, who access.Principal) (any, error) {
	ctx := r.Context()
	body, err := readBody[renameBody](r)
	from, to := body.Value.OldName, body.Value.NewName
	switch {
	case err != nil:
		return nil, err
	case api.FoldTag(from) == "" || api.FoldTag(to) == "":
		both := map[string]any{"invalidElements": []string{"oldName", "newName"}}
		return nil, newFailure(http.StatusBadRequest, "invalid-data", both, "oldName and newName are both required")
	}
	links, err := s.tagged(ctx, who, []string{from})
	if err != nil {
		return nil, err
	}
	if len(links) == 0 {
		return nil, newFailure(http.StatusNotFound, "tag-not-found", map[string]any{"tag": from}, "no link has the tag %.64q", from)
	}
	old := newTagSet([]string{from}, false)
	if !old.has(to) {
		taken, err := s.isTaken(ctx, who, to, old)
		if err != nil {
			return nil, err
		}
		if taken {
			return nil, newFailure(http.StatusConflict, "tag-conflict", map[string]any{"oldName": from, "newName": to}, "the tag %.64q is in use", to)
		}
	}
	return nil, s.retag(ctx, who, links, old, to)
}

// isTaken reports whether a link has a tag that it did not get in place of the old one. Those that did
// are left from a rename that failed part-way, and must not stop its retry.
func (s *server) isTaken(ctx context.Context, who access.Principal, tag string, old tagSet) (bool, error) {
	links, err := s.tagged(ctx, who, []string{tag})
	if errors.Is(err, errTooManyToRetag) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, retagCheckTimeout)
	defer cancel()
	for name, version := range links {
		renamed, err := s.wasRenamed(ctx, who, name, version, old, newTagSet([]string{tag}, false))
		if !renamed {
			return true, err
		}
	}
	return false, nil
}

// wasRenamed reports whether one of a link's latest edits swapped the old tag for the new.
func (s *server) wasRenamed(ctx context.Context, who access.Principal, name api.LinkParams, version uint64, old, replacement tagSet) (bool, error) {
	ctx, done := context.WithCancel(ctx) // Gives its page back before the next begins.
	defer done()
	after := version - min(version, versionsSearched)
	history, err := s.service.History(ctx, who, api.HistoryParams{LinkParams: name, Cursor: strconv.FormatUint(after, 10), Limit: versionsSearched})
	for i := 1; i < len(history.Events); i++ {
		before, now := history.Events[i-1].Link.Tags, history.Events[i].Link.Tags
		if old.matches(before) && !old.matches(now) && !replacement.matches(before) && replacement.matches(now) {
			return true, err
		}
	}
	return false, err
}

func (s *server) deleteTags(r *http.Request, who access.Principal) (any, error) {
	q := queryOf(r)
	tags := q.list("tags")
	if err := q.check(); err != nil {
		return nil, err
	}
	isBlank := func(tag string) bool { return api.FoldTag(tag) == "" }
	if len(tags) > maxTagsDeleted || slices.ContainsFunc(tags, isBlank) {
		return nil, problem.Invalid("tags", "tags[] can name up to %d tags, and none of them blank", maxTagsDeleted)
	}
	links, err := s.tagged(r.Context(), who, tags)
	if err != nil {
		return nil, err
	}
	return nil, s.retag(r.Context(), who, links, newTagSet(tags, false), "")
}

// tagged names the links that have any of the tags, with their versions.
func (s *server) tagged(ctx context.Context, who access.Principal, tags []string) (map[api.LinkParams]uint64, error) {
	links := map[api.LinkParams]uint64{}
	for _, tag := range tags {
		walk, done := context.WithCancel(ctx) // Gives its page back before the next begins.
		err := s.service.EachLink(walk, who, api.AmongParams{}, "", tag, func(link *api.ListedLink) error {
			links[nameOf(&link.Link)] = link.Version
			if len(links) > maxRetagged {
				return errTooManyToRetag
			}
			return nil
		})
		done()
		if err != nil {
			return nil, err
		}
	}
	return links, nil
}

// retag replaces the old tags of each link by another, or by none if that is empty.
func (s *server) retag(ctx context.Context, who access.Principal, links map[api.LinkParams]uint64, old tagSet, replacement string) error {
	patch := func(link *api.Link) (*pb.SettingsPatch, error) {
		var edit api.Edit
		for _, tag := range link.Tags {
			if !old.has(tag) {
				edit.Tags = append(edit.Tags, tag)
			} else if replacement != "" {
				edit.Tags = append(edit.Tags, replacement)
			}
		}
		return patchOf(edit, differing(link, edit, []string{"tags"})...), nil
	}
	ctx, cancel := context.WithTimeout(ctx, retagTimeout)
	defer cancel()
	editing, ctx := errgroup.WithContext(ctx)
	editing.SetLimit(concurrentEdits)
	var done atomic.Int64
	for name := range links {
		editing.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := service.WaitOutLimits(ctx, longestEditWait, func() error {
				_, err := s.change(ctx, who, name, patch)
				return err
			})
			if cause := problem.As(err); err != nil && (cause == nil || !meansNoLink(cause)) {
				return err
			}
			done.Add(1)
			return nil
		})
	}
	err := editing.Wait()
	if err == nil || done.Load() == 0 {
		return err
	}
	cause := *cmp.Or(problem.As(err), problem.Unavailable("this call ran out of time, or a server did not answer"))
	cause.Message += fmt.Sprintf("; at least %d of the %d links were changed before that, and the same call again changes the rest", done.Load(), len(links))
	return &cause
}
