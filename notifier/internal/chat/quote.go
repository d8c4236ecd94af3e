package chat

import (
	"cmp"
	"strings"
	"unicode"
)

// maxQuoted bounds one quoted text, in bytes. A message has at most five, so it stays under Discord's 2,000 characters.
const maxQuoted = 300

const (
	zeroWidthSpace = "\u200b"
	// The joiners are invisible too, but emoji and some scripts need them.
	nonJoiner, joiner = '\u200c', '\u200d'
)

var replacements = map[rune]string{
	// Slack's mentions and labelled links are in angle brackets, and count inside code too.
	'&': "&amp;", '<': "&lt;", '>': "&gt;",
	// It would end the code, and the chats share no escape for it.
	'`': "'",
	// For a chat that looks for @all and names before it reads the markup.
	'@': "@" + zeroWidthSpace,
}

// quote makes a user's text one line of inline code, in which no chat reads markup.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		part := safe(r)
		if quoted.Len()+len(part) > maxQuoted {
			quoted.WriteString("…")
			break
		}
		quoted.WriteString(part)
	}
	// Two backticks in a row would open a longer span.
	return "`" + cmp.Or(strings.TrimSpace(quoted.String()), "…") + "`"
}

func safe(r rune) string {
	switch {
	case unicode.IsSpace(r) || unicode.IsControl(r):
		return " "
	case unicode.Is(unicode.Cf, r) && r != joiner && r != nonJoiner: // Such as a change of the writing direction.
		return ""
	}
	return cmp.Or(replacements[r], string(r))
}
