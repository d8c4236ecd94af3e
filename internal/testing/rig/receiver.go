package rig

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// Receiver takes a webhook's requests on loopback. It answers 401 to one that Standard Webhooks' library does not verify.
type Receiver struct {
	*httptest.Server

	mu       sync.Mutex
	secret   string
	answer   func(http.ResponseWriter, Event) int
	taken    []Event
	attempts int
}

// NewReceiver starts one that takes every event. Close it.
func NewReceiver() *Receiver {
	r := new(Receiver)
	r.Server = httptest.NewServer(r)
	return r
}

// Subscribe creates a webhook that leads here, and trusts its secret.
func (r *Receiver) Subscribe(ctx context.Context, as *client.Client, webhook api.NewWebhook) (*api.WebhookWithSecret, error) {
	webhook.URL = r.URL + webhook.URL
	r.mu.Lock() // The first event can come before the answer that has the secret.
	defer r.mu.Unlock()
	created, err := as.CreateWebhook(ctx, webhook)
	if err == nil {
		r.secret = created.Secret
	}
	return created, err
}

// Trust replaces the secret.
func (r *Receiver) Trust(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secret = secret
}

// AnswerWith has answer choose the status of each verified request, and set its headers. Nil takes every event.
func (r *Receiver) AnswerWith(answer func(http.ResponseWriter, Event) (status int)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// Taken lists the events that it has answered with 2xx, repeats included.
func (r *Receiver) Taken() []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.taken)
}

// Attempts counts all requests.
func (r *Receiver) Attempts() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attempts
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.attempts++
	secret, answer := r.secret, r.answer
	r.mu.Unlock()
	event, err := verified(request, secret)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	status := http.StatusNoContent
	if answer != nil {
		status = answer(w, event)
	}
	if status/100 == 2 {
		r.mu.Lock()
		r.taken = append(r.taken, event)
		r.mu.Unlock()
	}
	w.WriteHeader(status)
}

// verified takes the id from the header, which a chat message has too.
func verified(request *http.Request, secret string) (Event, error) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return Event{}, err
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return Event{}, err
	}
	if err := verifier.Verify(body, request.Header); err != nil {
		return Event{}, err
	}
	event, err := parseEvent(body)
	event.ID = request.Header.Get(standardwebhooks.HeaderWebhookID)
	return event, err
}
