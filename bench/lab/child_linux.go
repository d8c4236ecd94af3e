package lab

import "syscall"

// childAttributes keeps Ctrl-C from reaching a region twice, and ends it if the lab is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
