package rig

import (
	"fmt"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

func diesWithParent(ownSession bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: ownSession}
}

// Freeze stops a process where it is, or lets it go on.
func (p *Process) Freeze(frozen bool) error {
	if frozen {
		return p.cmd.Process.Signal(syscall.SIGSTOP)
	}
	return p.cmd.Process.Signal(syscall.SIGCONT)
}

// Usage reads a running process's CPU time and memory.
func (p *Process) Usage() (Usage, error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return Usage{}, fmt.Errorf("find the process: %w", err)
	}
	stat, err := proc.Stat()
	if err != nil {
		return Usage{}, fmt.Errorf("read the process's usage: %w", err)
	}
	return Usage{CPU: time.Duration(stat.CPUTime() * float64(time.Second)), ResidentBytes: int64(stat.ResidentMemory())}, nil
}

// PeakResident is the most memory, in bytes, that a running process has held since it started.
func (p *Process) PeakResident() (int64, error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, fmt.Errorf("find the process: %w", err)
	}
	status, err := proc.NewStatus()
	if err != nil {
		return 0, fmt.Errorf("read the process's peak memory: %w", err)
	}
	return int64(status.VmHWM), nil
}

// AllowedCPUs lists the CPUs that a child can be pinned to.
func AllowedCPUs() ([]int, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, fmt.Errorf("find this process: %w", err)
	}
	status, err := self.NewStatus()
	if err != nil {
		return nil, fmt.Errorf("read the allowed CPUs: %w", err)
	}
	var cpus []int
	for _, cpu := range status.CpusAllowedList {
		cpus = append(cpus, int(cpu))
	}
	return cpus, nil
}
