package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"waypost/internal/testing/rig"
)

const connections = 64

var (
	wrkTotals   = regexp.MustCompile(`(?s)(\d+) requests in .*Requests/sec: +(\d+(?:\.\d+)?)`)
	wrkFailures = regexp.MustCompile(`Socket errors.*|Non-2xx or 3xx responses.*`)
)

// load is what wrk saw in one run.
type load struct {
	requests  uint64 // without those in flight at the end
	perSecond float64
}

// cpusForLoad returns at least two CPUs, once it has checked that the load tools are installed.
func cpusForLoad() ([]int, error) {
	if _, err := exec.LookPath("wrk"); err != nil {
		return nil, errors.New("wrk is not on the PATH: `apt install wrk`, or build https://github.com/wg/wrk")
	}
	if _, err := exec.LookPath("taskset"); err != nil {
		return nil, errors.New("taskset is not on the PATH: it comes with Linux's util-linux package")
	}
	cpus, err := rig.AllowedCPUs()
	if err == nil && len(cpus) < 2 {
		return nil, errors.New("it needs two CPUs: one for the server and one for the load")
	}
	return cpus, err
}

// runWrk visits url as a browser would, from one thread on cpu.
func runWrk(url string, cpu int, duration time.Duration, more ...string) (load, error) {
	process, err := rig.Command{Path: "wrk", CPUs: []int{cpu}, Args: append([]string{
		"--threads", "1", "--connections", strconv.Itoa(connections), "--duration", strconv.Itoa(int(duration.Seconds())),
		"--header", "User-Agent: " + rig.BrowserAgent, url,
	}, more...)}.Start()
	if err != nil {
		return load{}, err
	}
	if err := process.Wait(duration + time.Minute); err != nil {
		return load{}, err
	}
	return parseWrk(process.Output())
}

func parseWrk(output string) (load, error) {
	if failure := wrkFailures.FindString(output); failure != "" {
		return load{}, fmt.Errorf("wrk reports: %s", failure)
	}
	if totals := wrkTotals.FindStringSubmatch(output); totals != nil {
		requests, countErr := strconv.ParseUint(totals[1], 10, 64)
		perSecond, rateErr := strconv.ParseFloat(totals[2], 64)
		if countErr == nil && rateErr == nil && requests > 0 {
			return load{requests, perSecond}, nil
		}
	}
	return load{}, fmt.Errorf("wrk got no answers:\n%s", output)
}
