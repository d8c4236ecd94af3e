package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const minRowsPerSecond = 200_000

// analyticsBenchmarks says what each measures at its full size, and its target in milliseconds, or 0 for none.
var analyticsBenchmarks = map[string]struct {
	about              string
	clickHouse, sqlite float64
}{
	"Ingest": {about: "Ingest of 4 million detail rows"},
	"Stats":  {"30 days of a billion clicks", 100, 100},
	"Filter": {"30 days of 10 million clicks", 150, 700},
	"Owner":  {"30 days of an owner's million clicked links", 200, 200},
	"List":   {"First page among 1 million links", 100, 0},
}

var (
	sizedLine = regexp.MustCompile(`(?m)^Benchmark(\w+)/(\w+)/(tenth|full)(?:-\d+)?\s+\d+\s(.*)$`)
	reported  = regexp.MustCompile(`([\d.]+) (\S+)-(median-ms|rows/s)`)
)

// figure is one measure of one store, at a tenth of its size and in full.
type figure struct {
	benchmark, store, name, unit string
}

func measureAnalytics(ctx context.Context, s *session) ([]row, error) {
	if _, err := s.stores(ctx); err != nil {
		return nil, err
	}
	var output strings.Builder
	command := exec.CommandContext(ctx, "go", "test", "-tags", "servers", "-run", "^$", "-bench", "^Benchmark(Ingest|Stats|Filter|Owner|List)$",
		"-benchtime", "1x", "-timeout", "2h", "waypost/analytics")
	command.Stdout = io.MultiWriter(&output, os.Stderr)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("run the benchmarks: %w", err)
	}
	rows, err := analyticsRows(output.String())
	if err != nil {
		return nil, err
	}
	for _, benchmark := range analyticsBenchmarks {
		if !slices.ContainsFunc(rows, func(r row) bool { return strings.HasPrefix(r.what, benchmark.about) && r.target != "" }) {
			return rows, fmt.Errorf("ClickHouse has no figure for %q", benchmark.about)
		}
	}
	return rows, nil
}

// analyticsRows uses the figure at a tenth of the size as the baseline, so the ratio is the growth.
func analyticsRows(output string) (rows []row, err error) {
	tenths := map[figure]float64{}
	for _, line := range sizedLine.FindAllStringSubmatch(output, -1) {
		for _, metric := range reported.FindAllStringSubmatch(line[4], -1) {
			value, err := strconv.ParseFloat(metric[1], 64)
			if err != nil {
				return nil, fmt.Errorf("cannot read the figures in %q", line[0])
			}
			f := figure{line[1], line[2], metric[2], metric[3]}
			if line[3] == "tenth" {
				tenths[f] = value
				continue
			}
			tenth, ok := tenths[f]
			if !ok {
				return nil, fmt.Errorf("%v was not measured at a tenth of its size", f)
			}
			rows = append(rows, f.row(value, tenth))
		}
	}
	return rows, nil
}

func (f figure) row(full, tenth float64) row {
	benchmark := analyticsBenchmarks[f.benchmark]
	what := fmt.Sprintf("%s, %s, on %s, against a tenth", benchmark.about, f.name, f.store)
	onClickHouse := strings.EqualFold(f.store, "clickhouse")
	if f.unit == "rows/s" {
		r := compared(what, func(rate float64) string { return grouped(rate) + " a second" }, full, tenth)
		if !onClickHouse {
			return r
		}
		return r.withTarget("≥ "+grouped(minRowsPerSecond), full >= minRowsPerSecond)
	}
	if strings.Contains(f.name, "filter") {
		benchmark = analyticsBenchmarks["Filter"] // Across links, a filter has the target that it has on one.
	}
	limit := benchmark.sqlite
	if onClickHouse {
		limit = benchmark.clickHouse
	}
	r := compared(what, millis, full, tenth)
	if limit == 0 {
		return r
	}
	return r.withTarget(fmt.Sprintf("< %.0f ms", limit), full < limit)
}
