package console

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
)

const (
	maxBulkItems    = 1000
	maxBulkBytes    = 20 << 20
	concurrentItems = 64
)

type bulk[T any] struct {
	Links []rest.Item[T] `json:"links" maxItems:"1000"`
}

// bulkEdit is an edit with the link that it is for.
type bulkEdit struct {
	api.BulkTarget
	api.Edit
}

// eachItem does every item under an Idempotency-Key of its own. Items with one name, such as those
// about one link, are done in their order.
func eachItem[T any](ctx context.Context, c *Console, request bulk[T], key string, name func(T) string,
	do func(parse.Object[T], RetryParams) (int, *api.Link, error),
) (*rest.Output[api.BulkResult], error) {
	if len(request.Links) > maxBulkItems {
		return nil, problem.Invalid("links", "there are %d links, and the limit is %d", len(request.Links), maxBulkItems)
	}
	results, previous := make([]api.ItemResult, len(request.Links)), map[string]chan bool{}
	var running errgroup.Group
	running.SetLimit(concurrentItems)
	for i, item := range request.Links {
		folded := link.NewKey("", name(item.Object.Value)).Folded().Code
		before, done := previous[folded], make(chan bool, 1)
		if folded != "" {
			previous[folded] = done
		}
		var retry RetryParams
		if key != "" {
			retry.IdempotencyKey = fmt.Sprintf("%x/%d", sha256.Sum256([]byte(key)), i)
		}
		running.Go(func() error {
			// After an item that a retry could still apply, the next must wait for that retry.
			defer func() {
				done <- results[i].Status != http.StatusServiceUnavailable && results[i].Status != http.StatusTooManyRequests
			}()
			err := item.Err
			if before != nil && !<-before {
				err = problem.Unavailable("an earlier item about this code is not settled: try again")
			}
			if err == nil {
				results[i].Status, results[i].Link, err = do(item.Object, retry)
			}
			if err != nil {
				refusal := c.api.Problem(ctx, err)
				results[i] = api.ItemResult{Status: refusal.Status, Problem: refusal}
			}
			return nil
		})
	}
	_ = running.Wait() // Each failure is in its result.
	answer := api.BulkResult{Results: results}
	for _, result := range results {
		if result.Problem != nil {
			answer.Failed++
		}
	}
	return rest.Answer(answer)
}

type bulkCreateInput struct {
	CreateParams
	Body rest.Body[bulk[api.NewLink]]
}

func (c *Console) bulkCreate(ctx context.Context, caller control.Key, in *bulkCreateInput) (*rest.Output[api.BulkResult], error) {
	return eachItem(ctx, c, in.Body.Object.Value, in.IdempotencyKey, func(l api.NewLink) string { return l.Alias },
		func(item parse.Object[api.NewLink], retry RetryParams) (int, *api.Link, error) {
			result, err := c.create(ctx, caller, CreateParams{retry, in.Domain, in.Owner}, item, true)
			if err != nil {
				return 0, nil, err
			}
			return createdStatus(result), &c.changed(result).Body, nil
		})
}

func changeParams(target api.BulkTarget, retry RetryParams) ChangeParams {
	params := ChangeParams{LinkParams: LinkParams{target.Code, target.Domain}, RetryParams: retry}
	if target.IfVersion != 0 {
		params.IfMatch = parse.ETag(target.IfVersion)
	}
	return params
}

type bulkEditInput struct {
	RetryParams
	Body rest.Body[bulk[bulkEdit]]
}

func (c *Console) bulkEdit(ctx context.Context, caller control.Key, in *bulkEditInput) (*rest.Output[api.BulkResult], error) {
	return eachItem(ctx, c, in.Body.Object.Value, in.IdempotencyKey, func(e bulkEdit) string { return e.Code },
		func(item parse.Object[bulkEdit], retry RetryParams) (int, *api.Link, error) {
			edit := editInput{ChangeParams: changeParams(item.Value.BulkTarget, retry)}
			edit.Body.Object = parse.Part(item, item.Value.Edit, "code", "domain", "if_version")
			out, err := c.editLink(ctx, caller, &edit)
			if err != nil {
				return 0, nil, err
			}
			return http.StatusOK, &out.Body, nil
		})
}

type bulkDeleteInput struct {
	RetryParams
	Body rest.Body[bulk[api.BulkTarget]]
}

func (c *Console) bulkDelete(ctx context.Context, caller control.Key, in *bulkDeleteInput) (*rest.Output[api.BulkResult], error) {
	return eachItem(ctx, c, in.Body.Object.Value, in.IdempotencyKey, func(t api.BulkTarget) string { return t.Code },
		func(item parse.Object[api.BulkTarget], retry RetryParams) (int, *api.Link, error) {
			_, err := c.deleteLink(ctx, caller, new(changeParams(item.Value, retry)))
			return http.StatusNoContent, nil, err
		})
}
