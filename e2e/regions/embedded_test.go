//go:build !servers

package regions

import "time"

const longCut = 4 * time.Second
