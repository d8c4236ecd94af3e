package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

const minIDsPerSecond = 3_500_000

var benchmarkLine = regexp.MustCompile(`(?m)^Benchmark\S*\s+\d+\s+([\d.]+) ns/op.*\s(\d+) allocs/op`)

// timings holds a Go benchmark's figures for one operation, run by run.
type timings struct{ nanoseconds, allocations []float64 }

func measureIDs(ctx context.Context, s *session) ([]row, error) {
	measured, err := runBenchmark(ctx, "waypost/internal/domain/snowflake", "BenchmarkNext", s.runs)
	if err != nil {
		return nil, err
	}
	rate := 1e9 / median(measured.nanoseconds)
	return []row{{
		what: "Ids minted a second", figure: grouped(rate),
		target: "≥ " + grouped(minIDsPerSecond), met: rate >= minIDsPerSecond,
	}}, nil
}

func measureAllocations(ctx context.Context, s *session) ([]row, error) {
	measured, err := runBenchmark(ctx, "waypost/edge", "BenchmarkHit", s.runs)
	if err != nil {
		return nil, err
	}
	worst := slices.Max(measured.allocations)
	return []row{
		{what: "Allocations on a cache hit", figure: grouped(worst), target: "0", met: worst == 0},
		{what: "The handler's time on a cache hit", figure: grouped(median(measured.nanoseconds)) + " ns"},
	}, nil
}

func runBenchmark(ctx context.Context, pkg, name string, runs int) (timings, error) {
	output, err := exec.CommandContext(ctx, "go", "test", "-run", "^$", "-bench", "^"+name+"$", "-benchmem",
		"-count", strconv.Itoa(runs), pkg).CombinedOutput()
	if err != nil {
		return timings{}, fmt.Errorf("run %s: %w\n%s", name, err, output)
	}
	return parseBenchmark(string(output))
}

func parseBenchmark(output string) (timings, error) {
	var t timings
	for _, line := range benchmarkLine.FindAllStringSubmatch(output, -1) {
		nanoseconds, timeErr := strconv.ParseFloat(line[1], 64)
		allocations, countErr := strconv.ParseFloat(line[2], 64)
		if timeErr != nil || countErr != nil {
			return timings{}, fmt.Errorf("cannot read the figures in %q", line[0])
		}
		t.nanoseconds = append(t.nanoseconds, nanoseconds)
		t.allocations = append(t.allocations, allocations)
	}
	if len(t.nanoseconds) == 0 {
		return timings{}, fmt.Errorf("no benchmark ran:\n%s", output)
	}
	return t, nil
}
