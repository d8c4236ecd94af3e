package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"waypost/internal/testing/rig"
)

const (
	zipfLinks = 100_000
	// scriptedVisits is how many requests wrk cycles through, each from a different visitor.
	scriptedVisits = 500_000
)

// One process without a master, so that its CPU time is all of nginx's.
const nginxSettings = `daemon off; master_process off; pid %[1]s/nginx.pid; error_log stderr;
events {}
http {
  access_log %[2]s; keepalive_requests 1000000000; map_hash_max_size 524288; map_hash_bucket_size 128;
  client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
  map $uri $destination { include %[1]s/links.map; }
  server {
    listen %[3]s;
    if ($destination = "") { return 404; }
    add_header Cache-Control no-store;
    return 302 $destination;
  }
}`

const wrkScript = `local requests, sent = {}, 0
function init()
  for one in io.open(%q):read("*a"):gmatch("GET.-\r\n\r\n") do requests[#requests + 1] = one end
end
function request()
  sent = sent + 1
  return requests[sent %% #requests + 1]
end`

func measureNginx(ctx context.Context, s *session) ([]row, error) {
	return s.withLoneEdge(ctx, zipfLinks, withoutAnalytics, func(e *loneEdge) (rows []row, err error) {
		dir, err := os.MkdirTemp("", "waypost-nginx-")
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		var links []byte
		for i, code := range e.codes {
			links = fmt.Appendf(links, "/%s \"%s&item=%d\";\n", code, destination, i)
		}
		if err := errors.Join(os.WriteFile(filepath.Join(dir, "links.map"), links, 0o600), e.holdInNormal(ctx)); err != nil {
			return nil, err
		}
		servers := []contender{{name: "waypost", baseURL: e.VisitorURL, process: e.Process}}
		for _, kind := range [][2]string{{"nginx with its access log", filepath.Join(dir, "access.log")}, {"nginx without a log", "off"}} {
			nginx, err := startNginx(ctx, dir, kind[0], kind[1], e.cpu)
			if err != nil {
				return nil, err
			}
			defer nginx.process.Kill()
			servers = append(servers, nginx)
		}
		zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 1, zipfLinks-1)
		for _, traffic := range []struct {
			name string
			pick func() uint64
		}{{"One hot link", func() uint64 { return 0 }}, {"Zipf over 100,000 links", zipf.Uint64}} {
			script, err := writeScript(dir, func() string { return e.codes[traffic.pick()] })
			if err != nil {
				return nil, err
			}
			measured, err := s.race(ctx, e, traffic.name, script, slices.Clone(servers))
			rows = append(rows, measured...)
			if err != nil {
				return rows, err
			}
		}
		return rows, nil
	})
}

func startNginx(ctx context.Context, dir, name, accessLog string, cpus []int) (contender, error) {
	address, err := rig.FreeAddress()
	if err != nil {
		return contender{}, err
	}
	settings := filepath.Join(dir, fmt.Sprint(address.Port, ".conf"))
	if err := os.WriteFile(settings, fmt.Appendf(nil, nginxSettings, dir, accessLog, address), 0o600); err != nil {
		return contender{}, err
	}
	nginx := contender{name: name, baseURL: "http://" + address.String()}
	nginx.process, err = rig.Command{Path: "nginx", Args: []string{"-e", "stderr", "-c", settings}, CPUs: cpus}.Start()
	if err != nil {
		return contender{}, err
	}
	_, err = timeUntil("nginx answers", time.Now(), func() (bool, error) {
		if !nginx.process.Running() {
			return false, fmt.Errorf("it has ended (`apt install nginx-light` installs it): %s", nginx.process.Output())
		}
		_, refused := rig.Send(ctx, nginx.baseURL, rig.Request{Target: "/"})
		return refused == nil, nil
	})
	if err != nil {
		nginx.process.Kill()
	}
	return nginx, err
}

func writeScript(dir string, pick func() string) (string, error) {
	var requests []byte
	for visitor := range scriptedVisits {
		requests = appendRequest(requests, pick(), visitor, rig.BrowserAgent, fmt.Sprintf("https://site%d.example/", visitor%7))
	}
	list, script := filepath.Join(dir, "requests"), filepath.Join(dir, "visits.lua")
	return script, errors.Join(os.WriteFile(list, requests, 0o600), os.WriteFile(script, fmt.Appendf(nil, wrkScript, list), 0o600))
}

// race compares Waypost, which is the first of the servers, with each of the others.
func (s *session) race(ctx context.Context, e *loneEdge, what, script string, servers []contender) (rows []row, err error) {
	for i := range servers {
		servers[i].wrkArgs = []string{"--script", script}
	}
	waypost := &servers[0]
	if err := s.fillCache(ctx, e, waypost); err != nil {
		return nil, fmt.Errorf("load %s: %w", waypost.name, err)
	}
	for range s.runs {
		for i := range servers {
			if err := errors.Join(ctx.Err(), servers[i].measure(e.loadCPU, s.duration)); err != nil {
				return nil, fmt.Errorf("load %s: %w", servers[i].name, err)
			}
		}
	}
	rate, cpu := median(waypost.rates), median(waypost.cpuMicros)
	for i, nginx := range servers[1:] {
		byRate := compared(what+": redirects a second, against "+nginx.name, grouped, rate, median(nginx.rates))
		byCPU := compared(what+": CPU time for each, against "+nginx.name, micros, cpu, median(nginx.cpuMicros))
		if i == 0 {
			byCPU = byCPU.withTarget("≤ 1.0×", cpu <= median(nginx.cpuMicros))
		}
		rows = append(rows, byRate, byCPU)
	}
	return rows, nil
}

// fillCache loads the edge until a whole run finds every link in its cache.
func (s *session) fillCache(ctx context.Context, e *loneEdge, waypost *contender) error {
	const loads = "waypost_edge_loads_total"
	for {
		before := e.metric(ctx, loads)
		_, err := waypost.runWrk(e.loadCPU, 2*s.duration)
		if err != nil || e.metric(ctx, loads) == before {
			return err
		}
	}
}
