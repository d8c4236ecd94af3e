package pull

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// VisitSummary is what Visits did.
type VisitSummary struct {
	Added uint64 `json:"added"`
	// Earlier is the visits that earlier pulls had brought.
	Earlier uint64 `json:"earlier"`
	// WithoutDetail is the people's visits among Added that came before DetailFrom, and so are in no breakdown.
	WithoutDetail uint64    `json:"without_detail"`
	DetailFrom    time.Time `json:"detail_from"`
	// FailedLinks counts the links whose visits are incomplete. Each is reported.
	FailedLinks uint64 `json:"failed_links"`
}

// transfer follows one link's visits.
type transfer struct {
	link *foreignLink
	// stored is what Waypost last said of the link.
	stored api.LinkVisits
	// failure ends the transfer.
	failure error
}

func (t *transfer) failed() bool { return t.failure != nil }

// from is where the next span begins.
func (t *transfer) from() time.Time {
	if t.stored.SendAgain {
		return t.stored.From
	}
	return t.stored.Until
}

// visitPull is the state of one call of Visits.
type visitPull struct {
	*Pull
	shlink  *shlink
	summary VisitSummary
}

// Visits brings the visits that Waypost lacks. It gives nil if the other shortener has none to give.
func (p *Pull) Visits(ctx context.Context) (*VisitSummary, error) {
	source, hasVisits := p.shortener.(*shlink)
	if !hasVisits || p.config.NoVisits {
		return nil, nil
	}
	v := &visitPull{Pull: p, shlink: source}
	var done uint64
	err := p.spool.eachPage(ctx, func(links []*foreignLink) error {
		p.config.Progress("links' visits", done, p.links)
		done += uint64(len(links))
		return v.bring(ctx, links)
	})
	if err != nil {
		return nil, fmt.Errorf("the pull of visits stopped: %w. Run it again, which counts nothing twice", err)
	}
	p.config.Progress("links' visits", done, p.links)
	return &v.summary, nil
}

func (v *visitPull) bring(ctx context.Context, links []*foreignLink) error {
	transfers, err := v.plan(ctx, links)
	if err != nil {
		return err
	}
	if err := each(ctx, transfers, v.fetch); err != nil {
		return v.explain(err)
	}
	for unfinished := transfers; len(unfinished) > 0; {
		unfinished, err = v.sendNextSpans(ctx, unfinished)
		if err != nil {
			return err
		}
	}
	if err := each(ctx, transfers, v.verify); err != nil {
		return v.explain(err)
	}
	for _, t := range transfers {
		if t.failed() {
			v.summary.FailedLinks++
			v.report("visits", t.link, fmt.Sprintf("its visits are incomplete: %v", t.failure))
		}
	}
	return v.spool.dropVisits(ctx)
}

// plan asks Waypost what it has, and picks the links that lack something.
func (v *visitPull) plan(ctx context.Context, links []*foreignLink) ([]*transfer, error) {
	var transfers []*transfer
	var questions []api.VisitSpan
	for _, l := range links {
		if l.Visits > 0 {
			transfers = append(transfers, &transfer{link: l})
			questions = append(questions, v.emptySpan(l))
		}
	}
	if err := v.send(ctx, transfers, questions); err != nil {
		return nil, err
	}
	for _, t := range transfers {
		v.summary.Earlier += t.stored.Count
	}
	return slices.DeleteFunc(transfers, func(t *transfer) bool {
		// A link that was edited here since its first pull is left out, but is still the same link.
		created := t.link.Portable.CreatedAt
		wasPulled := t.stored.Count > 0 || created != nil && created.Equal(t.stored.CreatedAt)
		isAnotherLink := t.link.leftOut && !wasPulled
		isComplete := t.stored.Count == t.link.Visits && !t.stored.SendAgain
		return isAnotherLink || isComplete
	}), nil
}

func (v *visitPull) emptySpan(l *foreignLink) api.VisitSpan {
	return api.VisitSpan{Code: l.Portable.Code, Domain: v.domains[l.Portable.Domain], Source: l.Portable.Domain}
}

// fetch spools all that a link lacks before any of it is sent, since Shlink's order is not that of time.
func (v *visitPull) fetch(ctx context.Context, t *transfer) error {
	if t.failed() {
		return nil
	}
	err := v.shlink.eachVisitPage(ctx, t.link, t.from(), func(visits []api.PastVisit) error {
		return v.spool.addVisits(ctx, t.link, visits)
	})
	if isAboutOneLink(err) {
		t.failure = err
		return nil
	}
	return err
}

// verify fails a transfer that has ended with fewer visits than Shlink has, not counting those that wait for the next pull.
func (v *visitPull) verify(ctx context.Context, t *transfer) error {
	if t.failed() || t.stored.Count >= t.link.Visits {
		return nil
	}
	due, err := v.shlink.countVisits(ctx, t.link)
	switch {
	case isAboutOneLink(err):
		t.failure = err
	case err != nil:
		return err
	case due > t.stored.Count:
		t.failure = fmt.Errorf("%d of %d are over %d years old, or are dated before visits that an earlier pull brought",
			due-t.stored.Count, due, api.MaxVisitYears)
	}
	return nil
}

// sendNextSpans makes one call, with at most one span of each link. It gives the transfers that may have more.
func (v *visitPull) sendNextSpans(ctx context.Context, transfers []*transfer) (unfinished []*transfer, err error) {
	var sent []*transfer
	var spans []api.VisitSpan
	room := api.MaxCallVisits
	for len(transfers) > 0 && room >= api.MaxSpanVisits {
		t := transfers[0]
		transfers = transfers[1:]
		span, err := v.nextSpan(ctx, t)
		if err != nil {
			return nil, err
		}
		if len(span.Visits) > 0 {
			sent = append(sent, t)
			spans = append(spans, span)
			room -= len(span.Visits)
		}
	}
	before := make([]uint64, len(sent))
	for i, t := range sent {
		before[i] = t.stored.Count
	}
	if err := v.send(ctx, sent, spans); err != nil {
		return nil, err
	}
	for i, t := range sent {
		if t.stored.Count > before[i] {
			v.count(spans[i].Visits)
		}
	}
	return append(sent, transfers...), nil
}

func (v *visitPull) count(added []api.PastVisit) {
	v.summary.Added += uint64(len(added))
	for _, visit := range added {
		if !visit.Bot && visit.At.Before(v.summary.DetailFrom) {
			v.summary.WithoutDetail++
		}
	}
}

// nextSpan has no visits once the transfer is over.
func (v *visitPull) nextSpan(ctx context.Context, t *transfer) (api.VisitSpan, error) {
	span := v.emptySpan(t.link)
	if t.failed() {
		return span, nil
	}
	span.From = t.from()
	visits, err := v.spool.visitsOf(ctx, t.link, span.From, api.MaxSpanVisits+1)
	if err != nil || len(visits) == 0 {
		return span, err
	}
	last := visits[len(visits)-1].At.Truncate(time.Second)
	switch {
	case t.stored.SendAgain:
		span.Until = t.stored.Until
	case len(visits) > api.MaxSpanVisits:
		span.Until = last // That second may have more, so it goes whole into the next span.
	default:
		span.Until = last.Add(time.Second)
	}
	span.Visits = slices.DeleteFunc(visits, func(visit api.PastVisit) bool { return !visit.At.Before(span.Until) })
	switch {
	case len(span.Visits) > 0:
	case t.stored.SendAgain: // They have been deleted from Shlink since.
		t.stored.SendAgain = false
		return v.nextSpan(ctx, t)
	default:
		t.failure = fmt.Errorf("it has more than the limit of %d visits in one second, at %s", api.MaxSpanVisits, last.Format(time.RFC3339))
	}
	return span, nil
}

// send repeats a call while Waypost or a region is away or busy, and notes each result in its transfer.
func (v *visitPull) send(ctx context.Context, transfers []*transfer, spans []api.VisitSpan) error {
	if len(spans) == 0 {
		return nil
	}
	answer, err := patiently(ctx, func() (*api.ImportedVisits, error) {
		answer, err := v.config.Waypost.ImportVisits(ctx, spans)
		if status := client.Status(err); status != 0 && !isTemporary(status) {
			return nil, backoff.Permanent(err)
		}
		if err != nil {
			return nil, err
		}
		for _, result := range answer.Results {
			if result.Problem != nil && isTemporary(result.Problem.Status) {
				return nil, result.Problem
			}
		}
		return answer, nil
	})
	if err != nil {
		return err
	}
	if len(answer.Results) != len(spans) {
		return errors.New("the server did not give a result for each link")
	}
	v.summary.DetailFrom = answer.DetailFrom
	for i, result := range answer.Results {
		if result.Problem != nil {
			transfers[i].failure = result.Problem
			continue
		}
		transfers[i].stored = result
	}
	return nil
}
