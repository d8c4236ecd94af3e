//go:build linux || darwin

package natsd

import "golang.org/x/sys/unix"

// hasRoom reports whether a folder's disk has that many bytes free.
func hasRoom(dir string, bytes uint64) bool {
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && disk.Bavail*uint64(disk.Bsize) >= bytes
}
