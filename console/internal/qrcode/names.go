package qrcode

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxNameBytes leaves room for a number and an extension within the 255 that file systems allow.
const maxNameBytes = 200

// FileNames hands out names that can share one folder on Linux, macOS and Windows. It counts the uses of each.
type FileNames map[string]int

// Next names the file of a short URL, without an extension.
// The host comes first, which also keeps a code such as "con" from naming a Windows device.
func (used FileNames) Next(host, code string) string {
	name := safeName(host) + "_" + safeName(code)
	if len(name) > maxNameBytes {
		name = strings.ToValidUTF8(name[:maxNameBytes], "")
	}
	// File systems may ignore letter case, and how an accent is encoded.
	folded := norm.NFC.String(cases.Fold().String(name))
	used[folded]++
	if used[folded] == 1 {
		return name
	}
	return fmt.Sprintf("%s~%d", name, used[folded]) // No safe name has a ~, so this one is free.
}

// safeName keeps letters, digits and emoji.
func safeName(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '/' || r == '_':
			return '_'
		case unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number, unicode.So):
			return r
		}
		return '-'
	}, text)
}
