//go:build !linux

package rig

import (
	"errors"
	"syscall"
)

func diesWithParent(bool) *syscall.SysProcAttr { return nil }

// Freeze needs Linux.
func (p *Process) Freeze(bool) error { return errors.New("pausing a process needs Linux") }

// Usage needs Linux.
func (p *Process) Usage() (Usage, error) {
	return Usage{}, errors.New("reading a process's usage needs Linux")
}

// PeakResident needs Linux.
func (p *Process) PeakResident() (int64, error) {
	return 0, errors.New("reading a process's peak memory needs Linux")
}

// AllowedCPUs needs Linux.
func AllowedCPUs() ([]int, error) { return nil, errors.New("pinning a process to a CPU needs Linux") }
