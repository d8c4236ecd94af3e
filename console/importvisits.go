package console

import (
	"context"
	"time"

	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

type importVisitsInput struct {
	Body rest.Body[bulk[api.VisitSpan]]
}

func (c *Console) importVisits(ctx context.Context, who access.Principal, in *importVisitsInput) (*rest.Output[api.ImportedVisits], error) {
	items, err := c.readVisitSpans(ctx, in.Body.Object.Value.Links)
	if err != nil {
		return nil, err
	}
	detailFrom, err := c.service.ImportVisits(ctx, who, items)
	if err != nil {
		return nil, err
	}
	answer := api.ImportedVisits{DetailFrom: detailFrom, Results: make([]api.LinkVisits, len(items))}
	for i, item := range items {
		answer.Results[i] = item.Result
		if item.Err != nil {
			answer.Results[i].Problem = c.api.Problem(ctx, item.Err)
		}
	}
	return &rest.Output[api.ImportedVisits]{Body: answer}, nil
}

// readVisitSpans folds each span as it is read, so that only one is in memory whole.
func (c *Console) readVisitSpans(ctx context.Context, texts []rest.Item[api.VisitSpan]) ([]*service.VisitItem, error) {
	began := time.Now()
	defer func() { c.api.Charge(ctx, time.Since(began)) }()
	items := make([]*service.VisitItem, len(texts))
	visits := 0
	for i := range texts {
		object, err := texts[i].Read()
		span := object.Value
		visits += len(span.Visits)
		if visits > api.MaxCallVisits {
			return nil, problem.Invalid("links", "the call has more than the limit of %d visits", api.MaxCallVisits)
		}
		items[i] = &service.VisitItem{Link: api.LinkParams{Code: span.Code, Domain: span.Domain}, Err: err}
		if err == nil {
			items[i].Span, items[i].Err = c.visitFolder.Fold(span, began)
		}
	}
	return items, nil
}
