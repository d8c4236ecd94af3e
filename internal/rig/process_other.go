//go:build !linux

package rig

import (
	"errors"
	"syscall"
)

func diesWithParent() *syscall.SysProcAttr { return nil }

// Usage needs Linux.
func (p *Process) Usage() (Usage, error) {
	return Usage{}, errors.New("reading a process's usage needs Linux")
}

// AllowedCPUs needs Linux.
func AllowedCPUs() ([]int, error) { return nil, errors.New("pinning a process to a CPU needs Linux") }
