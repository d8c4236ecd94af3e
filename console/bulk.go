package console

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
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

// eachItem does every item, each under an Idempotency-Key of its own. Items about the same code are done in their order.
func eachItem[T any](ctx context.Context, c *Console, request bulk[T], key string, codeOf func(T) string,
	do func(item parse.Object[T], idempotencyKey string) (api.ItemResult, error),
) (*rest.Output[api.BulkResult], error) {
	if len(request.Links) > maxBulkItems {
		return nil, problem.Invalid("links", "there are %d links, and the limit is %d", len(request.Links), maxBulkItems)
	}
	answer := api.BulkResult{Results: make([]api.ItemResult, len(request.Links))}
	// Each item tells the next about the same code whether it is settled: not if a retry could still apply it.
	lastSettled := map[string]chan bool{}
	var running errgroup.Group
	running.SetLimit(concurrentItems)
	for i, item := range request.Links {
		code := link.NewKey("", codeOf(item.Object.Value)).Folded().Code
		earlierSettled, settled := lastSettled[code], make(chan bool, 1)
		if code != "" {
			lastSettled[code] = settled
		}
		running.Go(func() error {
			err := item.Err
			if earlierSettled != nil && !<-earlierSettled {
				err = problem.Unavailable("an earlier item about this code is not settled: try again")
			}
			var result api.ItemResult
			if err == nil {
				result, err = do(item.Object, itemKey(key, i))
			}
			if err != nil {
				refusal := c.api.Problem(ctx, err)
				result = api.ItemResult{Status: refusal.Status, Problem: refusal}
			}
			answer.Results[i] = result
			settled <- result.Status != http.StatusServiceUnavailable && result.Status != http.StatusTooManyRequests
			return nil
		})
	}
	_ = running.Wait() // Each failure is in its result.
	for _, result := range answer.Results {
		if result.Problem != nil {
			answer.Failed++
		}
	}
	return rest.Answer(answer, nil)
}

func itemKey(key string, index int) string {
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%x/%d", sha256.Sum256([]byte(key)), index)
}

type bulkCreateInput struct {
	CreateParams
	Body rest.Body[bulk[api.NewLink]]
}

func (c *Console) bulkCreate(ctx context.Context, who access.Principal, in *bulkCreateInput) (*rest.Output[api.BulkResult], error) {
	_, badDomain := c.service.Domain(ctx, in.Domain) // Also if an item's domain overrides it.
	return eachItem(ctx, c, in.Body.Object.Value, in.IdempotencyKey, func(l api.NewLink) string { return l.Alias },
		func(item parse.Object[api.NewLink], idempotencyKey string) (api.ItemResult, error) {
			if badDomain != nil {
				return api.ItemResult{}, badDomain
			}
			request := newLink(in.CreateParams, item)
			request.IdempotencyKey = idempotencyKey
			request.Bulk = true
			created, err := c.service.Create(ctx, who, request)
			return api.ItemResult{Status: createdStatus(created), Link: &created.Link}, err
		})
}

type bulkChangeInput[T any] struct {
	RetryParams
	Body rest.Body[bulk[T]]
}

func changeOf(target api.BulkTarget, idempotencyKey string) service.Change {
	change := service.Change{Link: LinkParams{Code: target.Code, Domain: target.Domain}, IdempotencyKey: idempotencyKey}
	if target.IfVersion != 0 {
		change.IfMatch = &pb.Precondition{Versions: []uint64{target.IfVersion}}
	}
	return change
}

func (c *Console) bulkEdit(ctx context.Context, who access.Principal, in *bulkChangeInput[bulkEdit]) (*rest.Output[api.BulkResult], error) {
	return eachItem(ctx, c, in.Body.Object.Value, in.IdempotencyKey, func(e bulkEdit) string { return e.Code },
		func(item parse.Object[bulkEdit], idempotencyKey string) (api.ItemResult, error) {
			patch := parse.EditPatch(parse.Object[api.Edit]{Value: item.Value.Edit, Set: item.Set, Null: item.Null})
			edited, err := c.service.Edit(ctx, who, changeOf(item.Value.BulkTarget, idempotencyKey), patch)
			return api.ItemResult{Status: http.StatusOK, Link: &edited.Link}, err
		})
}

func (c *Console) bulkDelete(ctx context.Context, who access.Principal, in *bulkChangeInput[api.BulkTarget]) (*rest.Output[api.BulkResult], error) {
	return eachItem(ctx, c, in.Body.Object.Value, in.IdempotencyKey, func(t api.BulkTarget) string { return t.Code },
		func(item parse.Object[api.BulkTarget], idempotencyKey string) (api.ItemResult, error) {
			_, err := c.service.Delete(ctx, who, changeOf(item.Value, idempotencyKey))
			return api.ItemResult{Status: http.StatusNoContent}, err
		})
}
