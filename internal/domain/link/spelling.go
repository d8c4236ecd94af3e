package link

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// PreviewMark after a code asks where the link leads.
	PreviewMark = "+"
	// Joiners are invisible, but part of some scripts' spelling and of emoji.
	Joiners = "\u200c\u200d"

	blankBraille = '\u2800'
	// objectMark stands for an attachment in rich text. Apple's apps leave it in text that is copied.
	objectMark = '\ufffc'
	// asciiPunctuation leaves out "-", "_" and "~", with which an alias can end.
	asciiPunctuation = "/\\.,;:!?)]}>'\"`*| \t\r\n"
	// wideSymbols are the full-width forms of punctuation that Unicode counts as symbols.
	wideSymbols = "＞｀｜～"
	// maxSingleTrims is how many trailing characters are dropped one by one, before all the rest at once.
	maxSingleTrims = 2
)

// IsInvisible reports whether r takes no room, or looks like none, when it is shown.
func IsInvisible(r rune) bool {
	if r <= unicode.MaxASCII {
		return false
	}
	return r == blankBraille || r == objectMark ||
		unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// isStray reports whether r is invisible and has no part in any word or emoji.
func isStray(r rune) bool {
	return IsInvisible(r) && !IsSelector(r) && !IsFlagTag(r) && !strings.ContainsRune(Joiners, r)
}

// isTrailing reports whether r can end up after a link that was copied from a sentence, in any script.
func isTrailing(r rune) bool {
	if r <= unicode.MaxASCII {
		return strings.ContainsRune(asciiPunctuation, r)
	}
	return unicode.IsPunct(r) || unicode.IsSpace(r) || IsInvisible(r) || strings.ContainsRune(wideSymbols, r)
}

func without(text string, unwanted func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if unwanted(r) {
			return -1
		}
		return r
	}, text)
}

// Spellings lists the keys that a visitor may mean by a requested one, best first. The exact code comes
// before any reading that drops something from it. It is empty if no link can match.
func Spellings(requested Key) []Key {
	if isPlain(requested.Code) {
		return []Key{requested}
	}
	if !utf8.ValidString(requested.Code) {
		return nil
	}
	codes := unpasted(requested.Code)
	if code, preview := strings.CutSuffix(requested.Code, PreviewMark); preview {
		codes = append(codes, unpasted(code)...)
	}
	var keys []Key
	for _, code := range codes {
		key := NewKey(requested.Domain, code)
		possible := key.Code != "" && len(key.Code) <= MaxCodeBytes && !strings.ContainsFunc(key.Code, unicode.IsControl)
		if possible && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// isPlain reports whether a code clearly has only one spelling.
func isPlain(code string) bool {
	return code != "" && len(code) <= MaxCodeBytes && isPrintableASCII(code) &&
		!isTrailing(rune(code[len(code)-1])) && !strings.HasSuffix(code, PreviewMark)
}

// unpasted gives a code, and then the code with more and more removed of what pasting can add.
func unpasted(code string) []string {
	rest := without(code, isStray)
	codes := []string{code, rest}
	for range maxSingleTrims {
		last, size := utf8.DecodeLastRuneInString(rest)
		if !isTrailing(last) {
			break
		}
		rest = rest[:len(rest)-size]
		codes = append(codes, rest)
	}
	// A flag's tags are invisible, but belong to the code.
	rest = strings.TrimRightFunc(rest, func(r rune) bool { return isTrailing(r) && !IsFlagTag(r) })
	return append(codes, rest, strings.TrimRightFunc(without(rest, IsInvisible), isTrailing))
}

// Family is the same for a link's key and for every request that could lead to that link.
func Family(key Key) Key {
	family := NewKey(key.Domain, without(key.Code, IsInvisible)).Folded()
	family.Code = strings.TrimRightFunc(family.Code, func(r rune) bool { return isTrailing(r) || string(r) == PreviewMark })
	return family
}
