package agent

import (
	"bytes"
	_ "embed"
	"strings"
	"sync"
)

// The Crawler-Detect lists have a regular expression on each line. crawlerdetect/refresh.sh updates them.
var (
	//go:embed crawlerdetect/crawlers.txt
	crawlers string
	//go:embed crawlerdetect/exclusions.txt
	exclusions string
)

// A listed name of up to shortName bytes counts only as a whole word. Otherwise "Zao" and "NYU" turn up
// in the names of phones and in apps' random ids.
const shortName = 6

// vocabulary is every word that says something about a user agent.
type vocabulary struct {
	automaton *automaton
	words     []word
}

// word is what one of the automaton's words means, and where in a text it counts.
type word struct {
	sign   signs
	length int
	// A boundary is where no letter adjoins the word.
	atStart, atEnd, boundaryBefore, boundaryAfter bool
}

var sharedVocabulary = sync.OnceValue(newVocabulary)

func newVocabulary() *vocabulary {
	v := new(vocabulary)
	var texts []string
	add := func(sign signs, pattern string) {
		literals, whole := literalsOf(pattern)
		for _, literal := range literals {
			if sign == listed && whole && len(literal) <= shortName {
				literal = asWholeWord(literal)
			}
			text, w := newWord(sign, literal)
			texts = append(texts, text)
			v.words = append(v.words, w)
		}
	}
	for pattern := range strings.Lines(crawlers) {
		add(listed, strings.TrimRight(pattern, "\r\n"))
	}
	for pattern := range strings.Lines(exclusions) {
		add(excused, strings.TrimRight(pattern, "\r\n"))
	}
	for _, entry := range patterns {
		for _, pattern := range entry.patterns {
			add(entry.sign, pattern)
		}
	}
	v.automaton = newAutomaton(texts)
	return v
}

func asWholeWord(literal string) string {
	if isLetter(literal[0]) {
		literal = boundaryMark + literal
	}
	if isLetter(literal[len(literal)-1]) {
		literal += boundaryMark
	}
	return literal
}

// newWord takes the marks off a literal's ends.
func newWord(sign signs, literal string) (text string, w word) {
	text, w.atStart = strings.CutPrefix(literal, startMark)
	text, w.boundaryBefore = strings.CutPrefix(text, boundaryMark)
	text, w.atEnd = strings.CutSuffix(text, endMark)
	text, w.boundaryAfter = strings.CutSuffix(text, boundaryMark)
	w.sign = sign
	w.length = len(text)
	return text, w
}

// countsAt reports whether the word may stand at text[start:end].
func (w *word) countsAt(text []byte, start, end int) bool {
	fitsBefore := start == 0 || !w.atStart && (!w.boundaryBefore || !isLetter(text[start-1]))
	fitsAfter := end == len(text) || !w.atEnd && (!w.boundaryAfter || !isLetter(text[end]))
	return fitsBefore && fitsAfter
}

// signsIn reads a user agent. Its time is linear in the text's length, whatever the text is.
func (v *vocabulary) signsIn(userAgent []byte) signs {
	text := bytes.TrimSpace(userAgent[:min(len(userAgent), MaxBytes)])
	var seen signs
	var at state
	// firstListed is where the first listed name starts that nothing excuses.
	firstListed := len(text)
	// Makers call their models anything, so the list of crawlers does not apply to a model's name.
	inModel := false
	for i, b := range text {
		at = v.automaton.step(at, b)
		for _, index := range v.automaton.wordsAt(at) {
			w := &v.words[index]
			start := i + 1 - w.length
			switch {
			case !w.countsAt(text, start, i+1):
			case w.sign == listed:
				if !inModel && !seen.any(appDetails) {
					firstListed = min(firstListed, start)
				}
			case w.sign == excused:
				if start <= firstListed {
					firstListed = len(text)
				}
			case w.sign == modelStart, w.sign == modelEnd:
				inModel = w.sign == modelStart
			default:
				seen |= w.sign
			}
		}
	}
	if firstListed < len(text) {
		seen |= listed
	}
	return seen
}
