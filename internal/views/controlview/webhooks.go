package controlview

import (
	"context"

	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
)

// AwaitWebhook catches up with the logs if a webhook is not known, since another process may only just have
// made it. It fails only if it cannot tell whether the webhook exists.
func (v *View) AwaitWebhook(ctx context.Context, id string) (webhook control.Webhook, found bool, err error) {
	webhook, found = v.Webhook(id)
	if found {
		return webhook, true, nil
	}
	behind := v.Cursors.SyncWithin(ctx, newsWait)
	webhook, found = v.Webhook(id)
	if len(behind) > 0 && !found {
		err = problem.Unavailable("cannot tell whether this webhook exists, since region %s is out of reach; try again", behind[0])
	}
	return webhook, found, err
}
