//go:build faults

package clock

import (
	"os"
	"time"
)

var offsetFile = os.Getenv("FAULTS_CLOCK_FILE")

// Now is the machine's time plus the duration in the file, if there is one. It has no monotonic
// reading, which would hide a step.
func Now() time.Time {
	text, _ := os.ReadFile(offsetFile)
	offset, _ := time.ParseDuration(string(text))
	return time.Now().Add(offset).Round(0)
}
