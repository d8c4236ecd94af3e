package shlinkrule

import "time"

// FormatTime writes a time as Shlink does, with an offset and never a Z.
func FormatTime(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05-07:00") }

// ParseTime reads the common forms of ISO 8601, in UTC unless they have an offset.
func ParseTime(text string) (at time.Time, valid bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
