package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
)

// sizeRefusals are the statuses that can refuse an input for its size.
var sizeRefusals = []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// oversized sends an input once a second, and times its refusals.
func oversized(t turn, allowed []int, send func(context.Context) int) excessRun {
	return func(ctx context.Context) excessOutcome {
		var slowest time.Duration
		answers := callers{count: 1, every: time.Second}.repeat(ctx, t.length, func() int {
			began := time.Now()
			status := send(ctx)
			if slices.Contains(sizeRefusals, status) {
				slowest = max(slowest, time.Since(began))
			}
			return status
		})
		return excessOutcome{got: answers.String(), right: t.served(answers, allowed...), slowestRefusal: slowest}
	}
}

// importWhole returns an import's status. One that leaves rows out counts as refused, and one that stops early as unanswered.
func (o *firstOwner) importWhole(ctx context.Context, file []byte, rows uint64) int {
	summary, err := o.api.Import(ctx, bytes.NewReader(file), func(api.ImportLine) {})
	switch {
	case err != nil:
		return statusOfCall(err)
	case summary.Created+summary.Unchanged == rows:
		return http.StatusOK
	case summary.LeftOut == rows:
		return http.StatusUnprocessableEntity
	}
	return noAnswer
}

func wideWorkbooks(_ context.Context, o *firstOwner, t turn) (excessRun, error) {
	file, err := wideWorkbook()
	return oversized(t, append([]int{http.StatusOK}, sizeRefusals...), func(ctx context.Context) int { return o.importWhole(ctx, file, wideRows) }), err
}

func hugeCells(_ context.Context, o *firstOwner, t turn) (excessRun, error) {
	file, err := hugeCellWorkbook()
	return oversized(t, sizeRefusals, func(ctx context.Context) int { return o.importWhole(ctx, file, 1) }), err
}

func emptyItems(_ context.Context, o *firstOwner, t turn) (excessRun, error) {
	body := emptyItemsBody()
	return oversized(t, sizeRefusals, func(ctx context.Context) int {
		status, _ := discardAnswer(ctx, o.api, http.MethodPost, "/v1/bulk/create", body)
		return status
	}), nil
}

// stalledUploads uses a key of its own, and revokes it halfway. By the end of the turn the server must have ended each upload.
func stalledUploads(ctx context.Context, o *firstOwner, t turn) (excessRun, error) {
	const uploads = 4
	key, err := o.admin.CreateKey(ctx, api.NewKey{Name: fmt.Sprint("stalling", o.serial.Add(1)), Scope: "write", Owner: firstName})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) excessOutcome {
		deadline := time.Now().Add(t.length)
		endings := make([]string, uploads)
		ended := make([]bool, uploads)
		var stalling sync.WaitGroup
		for i := range uploads {
			stalling.Go(func() { endings[i], ended[i] = stallUpload(o.system.APIURL, key.Token, deadline) })
		}
		retry.Pause(ctx, t.length/2)
		err := o.admin.RevokeKey(ctx, key.ID)
		stalling.Wait()
		if err != nil {
			return excessOutcome{got: fmt.Sprint("the key was not revoked: ", err)}
		}
		slices.Sort(endings)
		return excessOutcome{got: strings.Join(endings, ", "), right: !slices.Contains(ended, false)}
	}, nil
}

// stallUpload sends the beginning of a file, and waits for the server to answer or hang up.
func stallUpload(apiURL, key string, deadline time.Time) (ending string, ended bool) {
	began := time.Now()
	conn, err := dialRaw(apiURL)
	if err != nil {
		return err.Error(), false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(deadline) // fails only on a closed connection
	// More than a server reads ahead before it starts on a request.
	beginning := "url\n" + strings.Repeat(destination+"\n", 2000)
	_, err = fmt.Fprintf(conn, "POST /v1/import HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		conn.RemoteAddr(), key, 10*len(beginning), beginning)
	if err != nil {
		return "closed at once", true
	}
	status, err := conn.status()
	switch {
	case !time.Now().Before(deadline):
		return "still open", false
	case err != nil:
		return "closed after " + secondsSince(began), true
	}
	return fmt.Sprintf("%d after %s", status, secondsSince(began)), status/100 == 4
}
