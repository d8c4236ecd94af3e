package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"waypost/bench/generated"
	"waypost/internal/app/node"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	dashboardLinks = 100_000
	maxPageBytes   = 150_000
	maxPageMillis  = 200

	everyPage = "/ /app/style.css /app/lists.css /app/stats.css /app/icon.svg /app/app.js /session /v1/me"
)

var importedModule = regexp.MustCompile(`(?m)^import .* from '\./(\w+\.js)'`)

// measureDashboard fetches, one after the other, what a browser with an empty cache needs for each page.
// It leaves out the outlines of the map, which no page waits for.
func measureDashboard(ctx context.Context, s *session) (rows []row, err error) {
	system, err := s.serve(rig.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	if err := fillDashboard(ctx, system); err != nil {
		return nil, err
	}
	const list, one = "/v1/domains /v1/links?trend=true&limit=30", "/v1/links/app"
	day := func(ago int) string { return time.Now().AddDate(0, 0, -ago).Format(time.DateOnly) }
	periods := func(route string) string {
		return fmt.Sprintf("%[1]s?tz=Europe/Berlin&from=%[2]s %[1]s?tz=Europe/Berlin&from=%[3]s&to=%[2]s&totals_only=true", route, day(29), day(59))
	}
	compared := func(codes ...string) (calls string) {
		for _, code := range codes {
			calls += fmt.Sprintf(" /v1/links/%s/stats?tz=Europe/Berlin&from=%s&totals_only=true", code, day(29))
		}
		return calls
	}
	for _, page := range []struct{ name, module, calls string }{
		{"Links", "links", list},
		{"Links by clicks", "links", list + "&sort=clicks"},
		{"A search", "links", list + "&q=offer+777"},
		{"A link", "link", fmt.Sprintf("%[1]s %[1]s/history %[1]s/codes %[1]s/qr?format=svg %s", one, periods(one+"/stats"))},
		{"All links' stats", "stats", "/v1/domains " + periods("/v1/stats")},
		{"Five compared", "compare", "/v1/links?domain=*&sort=clicks&limit=6 " + compared("launch", "app", "menu", "docs", "webinar")},
		{"Unknown codes", "unknown", "/v1/unknown-codes?window=7d"},
		{"The editor", "editor", one},
		{"Import", "import", "/v1/domains"},
		{"Settings", "settings", "/v1/keys /v1/domains"},
		{"Audit", "audit", "/v1/audit?limit=50"},
		{"API", "reference", "/openapi.json"},
		{"Operations", "operations", "/v1/status /v1/status/history /v1/blocks /v1/erasures"},
	} {
		targets := strings.Fields(everyPage + " /app/" + page.module + ".js " + page.calls)
		var times []float64
		var size int
		for range s.runs {
			began := time.Now()
			size, err = fetchPage(ctx, system, targets)
			if err != nil {
				return rows, err
			}
			times = append(times, time.Since(began).Seconds()*1000)
		}
		rows = append(rows, row{
			what: "Page: " + page.name, figure: fmt.Sprintf("%d KB in %.0f ms", size/1000, median(times)),
			target: "< 150 KB, < 200 ms", met: size < maxPageBytes && median(times) < maxPageMillis,
		})
	}
	return rows, nil
}

func fillDashboard(ctx context.Context, system *rig.System) error {
	progress("  importing %s links, and generating 63 days of clicks", grouped(dashboardLinks))
	admin := system.Admin()
	logs, err := node.Attach(ctx, node.Storage{DataDir: system.DataDir}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer logs.Close()
	codes, err := generated.Links(ctx, logs.Mesh.Local)
	if err == nil {
		_, err = admin.Import(ctx, importRows(dashboardLinks), func(api.ImportLine) {})
	}
	if err != nil {
		return err
	}
	for i := range dashboardLinks {
		codes = append(codes, importedCode(i))
	}
	if err := (generated.Traffic{Codes: codes, Days: 63, PerDay: 900}).Publish(ctx, logs.Mesh.Local, admin); err != nil {
		return err
	}
	progress("  waiting for the roll-up")
	retry.Pause(ctx, 30*time.Second)
	return nil
}

// fetchPage fetches the targets and the modules that they import, each once, and returns their total size as sent.
func fetchPage(ctx context.Context, system *rig.System, targets []string) (size int, err error) {
	header := rig.Header{"Authorization": "Bearer " + system.AdminKey, "Accept-Encoding": "gzip"}
	fetched := map[string]bool{}
	for ; len(targets) > 0; targets = targets[1:] {
		if fetched[targets[0]] {
			continue
		}
		response, err := rig.Send(ctx, system.APIURL, rig.Request{Target: targets[0], Header: header})
		if err != nil {
			return 0, err
		}
		if response.Status != http.StatusOK {
			return 0, fmt.Errorf("%s: %d %.200s", targets[0], response.Status, response.Body)
		}
		fetched[targets[0]] = true
		size += len(response.Body)
		text, err := decompressed(response)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", targets[0], err)
		}
		for _, module := range importedModule.FindAllStringSubmatch(text, -1) {
			targets = append(targets, "/app/"+module[1])
		}
	}
	return size, nil
}

func decompressed(response *rig.Response) (string, error) {
	if response.Header.Get("Content-Encoding") != "gzip" {
		return response.Body, nil
	}
	reader, err := gzip.NewReader(strings.NewReader(response.Body))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(reader)
	return string(text), err
}
