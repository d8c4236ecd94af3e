package rpc_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
)

func TestAnAbandonedQueryIsStoppedOrNeverBegun(t *testing.T) {
	conn := testmesh.New(t).Local.Conn
	begun, stopped := make(chan string, 3), make(chan error, 1)
	server, err := rpc.Listen(conn, subject, 1, testkit.Logger(t),
		func(ctx context.Context, query *wrapperspb.StringValue) (*wrapperspb.StringValue, error) {
			begun <- rpc.Caller(ctx)
			if rpc.Caller(ctx) == "running" {
				<-ctx.Done()
				stopped <- ctx.Err()
			}
			return query, nil
		})
	if err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, server.Run)
	witness, err := conn.SubscribeSync(subject)
	if err != nil {
		t.Fatal(err)
	}
	// ask returns once the query has been sent.
	ask := func(caller string) (abandon func(), outcome chan error) {
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		outcome = make(chan error, 1)
		go func() {
			outcome <- rpc.Ask(ctx, conn, subject, caller, wrapperspb.String(""), new(wrapperspb.StringValue))
		}()
		if _, err := witness.NextMsg(testkit.Patience); err != nil {
			t.Fatal(err)
		}
		return cancel, outcome
	}

	abandonRunning, _ := ask("running")
	callers := []string{<-begun}
	abandonWaiting, outcome := ask("waiting")
	abandonWaiting()
	<-outcome
	abandonRunning()
	if err := <-stopped; !errors.Is(err, context.Canceled) {
		t.Errorf("the running query ended with %v", err)
	}
	done, outcome := ask("patient")
	defer done()
	if err := <-outcome; err != nil {
		t.Fatal(err)
	}
	callers = append(callers, <-begun)
	if !slices.Equal(callers, []string{"running", "patient"}) {
		t.Errorf("began the queries of %v", callers)
	}
}
