package rig

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// Written is how many bytes a running process has had written to disk, in whole pages. It needs Linux.
func (p *Process) Written() (uint64, error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, fmt.Errorf("find the process: %w", err)
	}
	counts, err := proc.IO()
	return counts.WriteBytes, err
}
