package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// patience bounds each wait for a process. It suits a race build on a busy machine.
	patience     = time.Minute
	pollInterval = 2 * time.Millisecond
	raceWarning  = "WARNING: DATA RACE"
)

// Command describes a process to start.
type Command struct {
	Path string
	Args []string
	Env  []string // added to this process's, less its WAYPOST_ variables
	CPUs []int    // if any, it runs only on these, with GOMAXPROCS to match
	// Stdin is all that it reads from standard input.
	Stdin string
	// OwnSession starts it in a new session. Linux can divide CPU time by session, so it then gets a share of its own.
	OwnSession bool
}

// Process is a started command. On Linux it dies with its parent.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// Start starts the command and records what it prints.
func (c Command) Start() (*Process, error) {
	path, args := c.Path, c.Args
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WAYPOST_") })
	// A race build otherwise sleeps for a second on exit.
	env = append(env, "GORACE=atexit_sleep_ms=0")
	if len(c.CPUs) > 0 {
		var cpus []string
		for _, cpu := range c.CPUs {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
		path = "taskset"
		args = append([]string{"--cpu-list", strings.Join(cpus, ","), c.Path}, c.Args...)
		env = append(env, "GOMAXPROCS="+strconv.Itoa(len(cpus)))
	}
	p := &Process{cmd: exec.Command(path, args...), exited: make(chan struct{})}
	p.cmd.Env = append(env, c.Env...)
	if c.Stdin != "" {
		p.cmd.Stdin = strings.NewReader(c.Stdin)
	}
	p.cmd.Stdout = &p.stdout
	p.cmd.Stderr = &p.stderr
	p.cmd.SysProcAttr = diesWithParent(c.OwnSession)
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Path, err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // ExitCode reports the result.
	}()
	return p, nil
}

// Run runs the command to its end. A non-zero exit code is not an error.
func (c Command) Run() (*Process, error) {
	p, err := c.Start()
	if err != nil {
		return nil, err
	}
	return p, p.Wait(patience)
}

// Wait waits for the process to end, and kills it at the limit. It also
// reports any data race that the process found.
func (p *Process) Wait(limit time.Duration) error {
	select {
	case <-p.exited:
	case <-time.After(limit):
		p.Kill()
		return fmt.Errorf("%s did not end within %s", p.cmd, limit)
	}
	if _, report, found := strings.Cut(p.Stderr(), raceWarning); found {
		return errors.New(raceWarning + report)
	}
	return nil
}

// AwaitOutput waits until standard output matches, and returns the submatches.
func (p *Process) AwaitOutput(pattern *regexp.Regexp) ([]string, error) {
	return p.awaitOutputWithin(patience, pattern)
}

func (p *Process) awaitOutputWithin(limit time.Duration, pattern *regexp.Regexp) ([]string, error) {
	for giveUp := time.Now().Add(limit); ; time.Sleep(pollInterval) {
		ended := !p.Running() // Checked first, so that output written just before the exit is read.
		if match := pattern.FindStringSubmatch(p.Stdout()); match != nil {
			return match, nil
		}
		if ended || time.Now().After(giveUp) {
			return nil, fmt.Errorf("%s never printed `%s`:\n%s", p.cmd, pattern, p.Output())
		}
	}
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

// Hangup sends SIGHUP.
func (p *Process) Hangup() error { return p.cmd.Process.Signal(syscall.SIGHUP) }

// Stop sends SIGTERM, and reports anything but a clean exit.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	if err := p.Wait(patience); err != nil {
		return err
	}
	if p.ExitCode() != 0 {
		return fmt.Errorf("%s ended with %s", p.cmd, p.cmd.ProcessState)
	}
	return nil
}

// Ended is closed once the process has ended.
func (p *Process) Ended() <-chan struct{} { return p.exited }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// ExitCode is valid once the process has ended. It is -1 after a fatal signal.
func (p *Process) ExitCode() int { return p.cmd.ProcessState.ExitCode() }

// Stdout is all that the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is all that the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Output is Stdout followed by Stderr.
func (p *Process) Output() string { return p.Stdout() + p.Stderr() }

// Usage is what a running process has consumed.
type Usage struct {
	CPU           time.Duration // user and system
	ResidentBytes int64
}

// transcript is a buffer that can be read while a process writes to it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
