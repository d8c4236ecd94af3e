//go:build !linux && !darwin

package natsd

// hasRoom cannot tell here. A rewrite that fills the disk fails before it changes a log.
func hasRoom(string, uint64) bool { return true }
