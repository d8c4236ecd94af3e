package agent

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// These stand for a pattern's ^, $ and \b, at the ends of its literals.
const startMark, endMark, boundaryMark = "\x01", "\x02", "\x03"

// maxLiterals bounds the expansion of one part of a pattern.
const maxLiterals = 512

// literalsOf expands a regular expression into the lower-case texts that it matches. Where those are too many, as
// for `Java.*outbrain`, it gives the most telling part that can be expanded ("outbrain"), and whole is false.
func literalsOf(pattern string) (literals []string, whole bool) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic(err) // The patterns are part of the program.
	}
	return expand(parsed)
}

func expand(re *syntax.Regexp) (literals []string, whole bool) {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return []string{""}, true
	case syntax.OpBeginText:
		return []string{startMark}, true
	case syntax.OpEndText:
		return []string{endMark}, true
	case syntax.OpWordBoundary:
		return []string{boundaryMark}, true
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}, true
	case syntax.OpCharClass:
		return expandClass(re.Rune)
	case syntax.OpCapture:
		return expand(re.Sub[0])
	case syntax.OpQuest:
		literals, whole = expand(re.Sub[0])
		return append(literals, ""), whole
	case syntax.OpAlternate:
		return expandAlternatives(re.Sub)
	case syntax.OpConcat:
		return expandSequence(re.Sub)
	}
	return []string{""}, false
}

// expandClass takes the first and last rune of each range.
func expandClass(ranges []rune) (literals []string, whole bool) {
	for bounds := range slices.Chunk(ranges, 2) {
		if bounds[1] > '~' {
			return []string{""}, false
		}
		for r := bounds[0]; r <= bounds[1]; r++ {
			literals = append(literals, strings.ToLower(string(r)))
		}
	}
	return literals, true
}

func expandAlternatives(alternatives []*syntax.Regexp) (literals []string, whole bool) {
	whole = true
	for _, alternative := range alternatives {
		more, moreWhole := expand(alternative)
		literals = append(literals, more...)
		whole = whole && moreWhole
	}
	return literals, whole
}

// expandSequence joins each run of parts that can be expanded, and keeps the run whose shortest literal is longest.
func expandSequence(parts []*syntax.Regexp) (literals []string, whole bool) {
	whole = true
	best, run := []string{""}, []string{""}
	for _, part := range parts {
		endings, partWhole := expand(part)
		if !partWhole || len(run)*len(endings) > maxLiterals {
			whole = false
			run = []string{""}
			continue
		}
		var longer []string
		for _, beginning := range run {
			for _, ending := range endings {
				longer = append(longer, beginning+ending)
			}
		}
		run = longer
		if whole || shortest(run) > shortest(best) {
			best = run
		}
	}
	return best, whole
}

func shortest(literals []string) int {
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
