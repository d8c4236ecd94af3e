package rig

import "golang.org/x/sys/unix"

// LimitOpenFiles lowers a running process's limit on file descriptors.
func (p *Process) LimitOpenFiles(limit uint64) error {
	return unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: limit}, nil)
}
