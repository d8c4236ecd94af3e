// Package rig builds the waypost binary and runs it as its users do, in a
// process of its own on loopback. The end-to-end tests and the benchmarks share it.
// Built with the tag "servers", it puts each system on real Cassandra and ClickHouse.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Flavor is a way to build the binary.
type Flavor int

const (
	// Release is the build that users get.
	Release Flavor = iota
	// RaceChecked reports data races, which then fail System.Stop.
	RaceChecked
	// SteppedClock adds to the writer's clock the duration in the file that FAULTS_CLOCK_FILE names.
	SteppedClock
)

// Program is a built binary, and the folder that holds it and its systems' data.
type Program struct {
	Path string

	dir        string
	natsServer func() (path string, err error) // builds on first use
}

// Build compiles the binary. The working directory must be inside the module.
// If GOCOVERDIR is set, each run that exits by itself records its coverage there, and is not checked for races.
func Build(flavor Flavor) (*Program, error) {
	dir, err := os.MkdirTemp("", "waypost-rig-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the binary: %w", err)
	}
	program := &Program{Path: filepath.Join(dir, "waypost"), dir: dir}
	program.natsServer = sync.OnceValues(program.buildNATS)
	args := []string{"build", "-buildvcs=false", "-o", program.Path}
	cgo := "CGO_ENABLED=0"
	if flavor == SteppedClock {
		args = append(args, "-tags=faults")
	}
	if os.Getenv("GOCOVERDIR") != "" {
		args = append(args, "-cover", "-covermode=atomic")
	} else if flavor == RaceChecked {
		args = append(args, "-race")
		cgo = "CGO_ENABLED=1"
	}
	build := exec.Command("go", append(args, "waypost/cmd/waypost")...)
	build.Env = append(os.Environ(), cgo)
	if output, err := build.CombinedOutput(); err != nil {
		_ = program.Remove()
		return nil, fmt.Errorf("build waypost: %w\n%s", err, output)
	}
	return program, nil
}

func (p *Program) buildNATS() (string, error) {
	path := filepath.Join(p.dir, "nats-server")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/nats-io/nats-server/v2")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // As for Release, whose compiled packages it then shares.
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build nats-server: %w\n%s", err, output)
	}
	return path, nil
}

// Remove deletes the binary and all data folders. Stop the systems first.
func (p *Program) Remove() error { return os.RemoveAll(p.dir) }

// Command describes a run of the binary.
func (p *Program) Command(args ...string) Command { return Command{Path: p.Path, Args: args} }
