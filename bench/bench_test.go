package main

import (
	"slices"
	"strings"
	"testing"
)

const (
	wrkOutput = `Running 1s test @ http://127.0.0.1:4000/a
  1 threads and 64 connections
  120034 requests in 1.01s, 18.66MB read
Requests/sec: 118845.54
Transfer/sec:     18.47MB
`
	benchmarkOutput = "goos: linux\nBenchmarkHit-2 \t 4915 \t 244.1 ns/op \t 4.1 Mids/s \t 0 B/op \t 0 allocs/op\n" +
		"BenchmarkHit-2 \t 4900 \t 250 ns/op \t 16 B/op \t 12 allocs/op\nPASS\n"
)

func TestOnlyACleanWrkRunCounts(t *testing.T) {
	if got, err := parseWrk(wrkOutput); err != nil || got != (load{120034, 118845.54}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, output := range []string{
		wrkOutput + "  Non-2xx or 3xx responses: 3\n",
		wrkOutput + "  Socket errors: connect 0, read 1, write 0, timeout 0\n",
		strings.Replace(wrkOutput, "120034", "0", 1),
		"unable to connect to 127.0.0.1:4000 Connection refused",
	} {
		if _, err := parseWrk(output); err == nil {
			t.Errorf("accepted:\n%s", output)
		}
	}
}

func TestBenchmarkFiguresAreRead(t *testing.T) {
	got, err := parseBenchmark(benchmarkOutput)
	if err != nil || !slices.Equal(got.nanoseconds, []float64{244.1, 250}) || !slices.Equal(got.allocations, []float64{0, 12}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := parseBenchmark("PASS\n"); err == nil {
		t.Error("a run without benchmarks was accepted")
	}
}

func TestTheMedianRateDecides(t *testing.T) {
	bare := &contender{rates: []float64{90, 110}, cpuMicros: []float64{5}}
	for middle, want := range map[float64]string{74: "| 0.740× | ≥ 0.75× | **miss** |", 75: "| 0.750× | ≥ 0.75× | pass |"} {
		waypost := &contender{rates: []float64{500, 1, middle}, cpuMicros: []float64{6}}
		if got := table(speedRows(waypost, bare)); !strings.Contains(got, want) {
			t.Errorf("no %q in:%s", want, got)
		}
	}
}

func FuzzToolOutput(f *testing.F) {
	f.Add(wrkOutput)
	f.Add(benchmarkOutput)
	f.Fuzz(func(t *testing.T, output string) {
		if seen, err := parseWrk(output); err == nil && seen.requests == 0 {
			t.Error("accepted a run of wrk without requests")
		}
		if got, err := parseBenchmark(output); err == nil && len(got.nanoseconds) == 0 {
			t.Error("accepted a benchmark without runs")
		}
	})
}

func TestClickHouseAtFullSizeIsHeldToTheTargets(t *testing.T) {
	const full = "BenchmarkList/clickhouse/full-2 \t 1\t 100.0 newest-median-ms\t 20.5 tag-median-ms\n"
	rows, err := analyticsRows("BenchmarkIngest/sqlite/tenth-2 \t 1\t 100000 counted-rows/s\nBenchmarkIngest/sqlite/full-2 \t 1\t 90000 counted-rows/s\n" +
		"BenchmarkList/clickhouse/tenth-2 \t 1\t 50.00 newest-median-ms\t 20.5 tag-median-ms\n" + full)
	for _, want := range []string{"| 90,000 a second | 100,000 a second | 0.900× |  |  |", "| 2.000× | < 100 ms | **miss** |", "| 1.000× | < 100 ms | pass |"} {
		if got := table(rows); err != nil || !strings.Contains(got, want) {
			t.Errorf("no %q in:%s%v", want, got, err)
		}
	}
	if _, err := analyticsRows(full); err == nil {
		t.Error("a figure without its tenth was accepted")
	}
}
