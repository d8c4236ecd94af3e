//go:build slow && !servers

package regions

import (
	"testing"
	"time"
)

const (
	longCut         = 4 * time.Second
	worldsTakeTurns = false
)

func labStores(*testing.T, ...string) (flags []string) { return nil }
