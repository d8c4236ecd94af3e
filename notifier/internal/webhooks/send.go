package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/notifier/internal/chat"
	pb "waypost/proto"
)

// bytesPerRequest of an event cost as much as one request.
const bytesPerRequest = 16 << 10

// attempt is one request and its answer.
type attempt struct {
	*pb.Delivery
	retryAfter time.Duration
}

// gone reports whether the receiver wants no more events, as Standard Webhooks reads a 410.
func (a *attempt) gone() bool { return a.GetStatus() == http.StatusGone }

func (a *attempt) asksForRest() bool { return a != nil && (a.gone() || a.retryAfter > 0) }

// pay waits until the owner can afford a request.
func (d *Dispatcher) pay(ctx context.Context, webhook control.Webhook, size int) error {
	return d.rate.Spend(ctx, webhook.GetOwner(), 1+size/bytesPerRequest, time.Hour)
}

// send makes one attempt. Its errors are Waypost's own, or the end of ctx.
func (d *Dispatcher) send(ctx context.Context, webhook control.Webhook, event api.FeedEvent) (*attempt, error) {
	began := time.Now()
	request, err := d.requestFor(ctx, webhook, event, began)
	if err != nil {
		return nil, err
	}
	answer, err := d.client.Do(request)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	tried := &attempt{retryAfter: answer.RetryAfter, Delivery: &pb.Delivery{
		EventId: event.ID, Type: event.Type, EventAt: timestamppb.New(event.Timestamp),
		At: timestamppb.New(began), TookMs: uint32(time.Since(began).Milliseconds()), Status: uint32(answer.Status),
	}}
	switch {
	case err != nil:
		tried.Error = err.Error()
	case answer.Status/100 == 3:
		tried.Error = fmt.Sprintf("it answered %d, and redirects are not followed", answer.Status)
	case !answer.OK():
		tried.Error = fmt.Sprintf("it answered %d", answer.Status)
	}
	d.metrics.count(tried)
	return tried, nil
}

func (d *Dispatcher) requestFor(ctx context.Context, webhook control.Webhook, event api.FeedEvent, now time.Time) (*http.Request, error) {
	var content any = event
	if webhook.GetFormat() == api.SlackFormat {
		content = chat.MessageOf(event)
	}
	body, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	var signatures []string
	for _, secret := range d.control.WebhookSecrets(webhook, now) {
		signature, err := sign(secret, event.ID, now, body)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook.GetUrl(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("webhook %s has a URL that cannot be called", webhook.GetId()) // The cause would quote it.
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return request, nil
}

func sign(secret, id string, now time.Time, body []byte) (string, error) {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return "", err
	}
	return signer.Sign(id, now, body)
}
