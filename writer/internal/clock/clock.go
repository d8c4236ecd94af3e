//go:build !faults

// Package clock is the writer's wall clock. Only a binary built with the tag "faults" can step it.
package clock

import "time"

// Now is the machine's time.
func Now() time.Time { return time.Now() }
