package link

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	// The variation selectors, which ask for the character before them to be drawn as text or as an emoji.
	textSelector, emojiSelector = '\ufe0e', '\ufe0f'
	keycap                      = "\u20e3"

	// Unicode files these emoji under letters, punctuation, mathematics or Latin-1, not under pictures.
	otherEmoji = "©®‼⁉ℹ↔⤴⤵◻◼◽◾〰〽"
	// These are as wide as an emoji, yet drawn as text without a selector.
	wideTextEmoji = "〰〽㊗㊙🈂🈷"

	// maxMixedSelectors bounds the places at which every mix of selectors is tried.
	maxMixedSelectors = 3
	// maxSpellings bounds the keys that one lookup reads.
	maxSpellings = 24
)

// IsSelector reports whether r is one of the two variation selectors for emoji.
func IsSelector(r rune) bool { return r == textSelector || r == emojiSelector }

// IsFlagTag reports whether r is one of the invisible letters that name a flag such as Scotland's.
func IsFlagTag(r rune) bool { return '\U000e0020' <= r && r <= '\U000e007f' }

// IsPictograph reports whether r is an emoji or a symbol like one.
func IsPictograph(r rune) bool {
	if r <= unicode.MaxASCII || r == unicode.ReplacementChar {
		return false
	}
	// New emoji appear in these blocks years before Go's tables know them.
	inEmojiBlocks := '\U0001f000' <= r && r <= '\U0001faff'
	return inEmojiBlocks || strings.ContainsRune(otherEmoji, r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.So, unicode.Sk)
}

// StartsKeycap reports whether text begins with an emoji such as 1️⃣, with or without its selector.
func StartsKeycap(text string) bool {
	return text != "" && strings.ContainsRune("0123456789#*", rune(text[0])) &&
		strings.HasPrefix(strings.TrimLeftFunc(text[1:], IsSelector), keycap)
}

// WithEmojiSpellings follows each key with those that differ from it only in variation selectors, which
// apps add and drop at will. Stored keys keep the selectors that their owners typed, so a lookup tries each.
func WithEmojiSpellings(keys []Key) []Key {
	all := make([]Key, 0, len(keys))
	for i, key := range keys {
		if !slices.Contains(all, key) {
			all = append(all, key)
		}
		keysToCome := len(keys) - i - 1
		for _, code := range emojiSpellings(key.Code) {
			other := NewKey(key.Domain, code)
			if len(all)+keysToCome < maxSpellings && len(other.Code) <= MaxCodeBytes && other.Code != "" && !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

// emojiSpellings gives a code with no selectors, with the standard's, and with one after every emoji.
// If it has few emoji, every mix follows.
func emojiSpellings(code string) []string {
	if isPrintableASCII(code) {
		return nil
	}
	bare := without(code, IsSelector)
	possible, standard := selectorPlaces(bare)
	codes := []string{bare}
	if len(possible) == 0 {
		return codes
	}
	codes = append(codes, withSelector(bare, standard, emojiSelector), withSelector(bare, possible, emojiSelector))
	mixed := possible
	if len(mixed) > maxMixedSelectors {
		mixed = standard
	}
	if len(mixed) <= maxMixedSelectors {
		for _, places := range subsets(mixed) {
			codes = append(codes, withSelector(bare, places, emojiSelector))
		}
	}
	return append(codes, withSelector(bare, possible, textSelector))
}

// selectorPlaces gives the offsets in a code without selectors at which one can stand, and those at
// which Unicode's fully qualified emoji have one.
func selectorPlaces(bare string) (possible, standard []int) {
	for i, r := range bare {
		isKeycap := StartsKeycap(bare[i:])
		if !isKeycap && !IsPictograph(r) {
			continue
		}
		end := i + utf8.RuneLen(r)
		next, _ := utf8.DecodeRuneInString(bare[end:])
		if isSkinTone(r) || isSkinTone(next) || unicode.Is(unicode.Regional_Indicator, r) {
			continue
		}
		possible = append(possible, end)
		if isKeycap || isTextByDefault(r) {
			standard = append(standard, end)
		}
	}
	return possible, standard
}

func isSkinTone(r rune) bool { return '🏻' <= r && r <= '🏿' }

// isTextByDefault relies on Unicode giving double width to every emoji that needs no selector.
// Those newer than Go's tables need none either.
func isTextByDefault(r rune) bool {
	narrow := width.LookupRune(r).Kind() != width.EastAsianWide
	return narrow && unicode.IsGraphic(r) || strings.ContainsRune(wideTextEmoji, r)
}

func withSelector(bare string, places []int, selector rune) string {
	var code strings.Builder
	from := 0
	for _, place := range places {
		code.WriteString(bare[from:place])
		code.WriteRune(selector)
		from = place
	}
	code.WriteString(bare[from:])
	return code.String()
}

func subsets(items []int) [][]int {
	all := [][]int{nil}
	for _, item := range items {
		for _, subset := range all {
			all = append(all, append(slices.Clip(subset), item))
		}
	}
	return all
}
