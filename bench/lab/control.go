package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"waypost/internal/base/atomicfile"
)

// controlFile holds the URL of a running lab, whose secret path only the folder's owner can read.
const controlFile = "control"

// Order is something that a running lab can be told.
type Order string

// The orders. All but OrderHeal name a region.
const (
	OrderCut         Order = "cut"
	OrderCutSilently Order = "cut-silently"
	OrderHeal        Order = "heal"
	OrderRestart     Order = "restart"
)

func (l *lab) serveControl(ctx context.Context) (stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	path := "/" + rand.Text()
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		if err := l.obey(ctx, Order(r.FormValue("order")), r.FormValue("region")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }()
	file := filepath.Join(l.Dir, controlFile)
	stop = func() {
		_ = server.Close()
		_ = os.Remove(file)
	}
	return stop, atomicfile.Write(file, []byte("http://"+listener.Addr().String()+path))
}

func (l *lab) obey(ctx context.Context, order Order, region string) error {
	i := slices.Index(l.Regions, region)
	switch {
	case order == OrderHeal:
		l.network.Heal()
	case i < 0:
		return fmt.Errorf("there is no region %q: the lab has %s", region, strings.Join(l.Regions, ", "))
	case order == OrderCut:
		l.network.Cut(region, Reset)
	case order == OrderCutSilently:
		l.network.Cut(region, Silent)
	case order == OrderRestart:
		return errors.Join(l.members[i].stop(), l.members[i].start(ctx))
	default:
		return fmt.Errorf("this lab does not know the order %q", order)
	}
	return nil
}

// Tell gives an order to the lab that runs in a folder, and returns when it is carried out.
func Tell(ctx context.Context, dir string, order Order, region string) error {
	notRunning := fmt.Errorf("no lab is running in %s: start one with `waypost lab up`, or give its --data", dir)
	address, err := os.ReadFile(filepath.Join(dir, controlFile))
	if err != nil {
		return notRunning
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		string(address)+"?"+url.Values{"order": {string(order)}, "region": {region}}.Encode(), nil)
	if err != nil {
		return notRunning
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return notRunning
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		return errors.New(strings.TrimSpace(string(refusal)))
	}
	return nil
}
