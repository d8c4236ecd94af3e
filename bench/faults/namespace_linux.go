package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const insideVariable = "FAULTS_OWN_NAMESPACES"

// inOwnNamespaces reports whether this process was started by runInOwnNamespaces.
func inOwnNamespaces() bool { return os.Getenv(insideVariable) != "" }

// runInOwnNamespaces runs this program again with mounts of its own, and if asked an empty network.
// What it sets up there needs no root, leaves the machine as it is, and ends with it.
func runInOwnNamespaces(ctx context.Context, network bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	again := exec.CommandContext(ctx, self, os.Args[1:]...)
	again.Env = append(os.Environ(), insideVariable+"=1")
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	again.Cancel = func() error { return again.Process.Signal(syscall.SIGTERM) }
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGTERM}
	if network {
		again.SysProcAttr.Unshareflags |= syscall.CLONE_NEWNET
	}
	if os.Getuid() != 0 {
		again.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if network {
		if err := coarsenTimers(); err != nil {
			return err
		}
	}
	if err := again.Start(); err != nil {
		return errors.Join(errNoNamespace, err)
	}
	return again.Wait()
}

// coarsenTimers lets the timers of the processes that this goroutine starts fire a little late, and so together.
// Two dozen servers on two cores otherwise spend a sixth of their time on waking up.
func coarsenTimers() error {
	const slack = 2 * time.Millisecond
	runtime.LockOSThread() // A process inherits the setting from the thread that starts it.
	return unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
}

// holdNewNetwork starts an idle process in a new network namespace.
func holdNewNetwork() (*exec.Cmd, error) {
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return holder, holder.Start()
}

func mountDisk(dir string) (*disk, error) {
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=0700", diskBytes)); err != nil {
		return nil, errors.Join(errNoNamespace, err)
	}
	return &disk{dir: dir}, nil
}

func (d *disk) unmount() error { return syscall.Unmount(d.dir, syscall.MNT_DETACH) }
