package agent

import "math"

// automaton finds many words in one pass over a text, in any letter case (Aho-Corasick). It is written
// here so that its tables are flat: the garbage collector has no pointers to follow in them.
type automaton struct {
	// columns gives each byte its column in next. Bytes that no word has share column 0.
	columns [256]uint8
	width   int
	// next has a row for each state. State 0 is the start.
	next []state
	// ends has each state's part of found, which lists the words that end there, shortest first.
	ends  []span
	found []uint16
}

type state uint16

type span struct{ from, to uint32 }

// newAutomaton takes words in lower-case ASCII. They are later named by their index.
func newAutomaton(words []string) *automaton {
	a := &automaton{width: 1}
	mostStates := 1
	for _, word := range words {
		a.addColumns(word)
		mostStates += len(word)
	}
	if mostStates > math.MaxUint16 {
		panic("the words need a wider state type")
	}
	a.next = make([]state, a.width, mostStates*a.width)
	endingAt := map[state][]uint16{}
	for i, word := range words {
		last := a.addPath(word)
		endingAt[last] = append(endingAt[last], uint16(i))
	}
	a.addFallbacks(endingAt)
	return a
}

func (a *automaton) addColumns(word string) {
	for _, b := range []byte(word) {
		if a.columns[b] != 0 {
			continue
		}
		a.columns[b] = uint8(a.width)
		if isLetter(b) {
			a.columns[b-'a'+'A'] = uint8(a.width)
		}
		a.width++
	}
}

// addPath adds the states that spell word, and returns the last.
func (a *automaton) addPath(word string) state {
	var at state
	for _, b := range []byte(word) {
		if a.step(at, b) == 0 {
			a.row(at)[a.columns[b]] = state(len(a.next) / a.width)
			a.next = append(a.next, make([]state, a.width)...)
		}
		at = a.step(at, b)
	}
	return at
}

// addFallbacks completes each state from its fallback, the state of its longest proper suffix.
// It goes breadth first, so a fallback is complete before it is needed.
func (a *automaton) addFallbacks(endingAt map[state][]uint16) {
	a.ends = make([]span, len(a.next)/a.width)
	fallbacks := make([]state, len(a.ends))
	var queue []state
	for _, child := range a.row(0) {
		if child != 0 {
			queue = append(queue, child)
		}
	}
	for i := 0; i < len(queue); i++ {
		at := queue[i]
		from := len(a.found)
		a.found = append(a.found, a.wordsAt(fallbacks[at])...)
		a.found = append(a.found, endingAt[at]...)
		a.ends[at] = span{uint32(from), uint32(len(a.found))}

		row, fallbackRow := a.row(at), a.row(fallbacks[at])
		for column, child := range row {
			if child == 0 {
				row[column] = fallbackRow[column]
			} else {
				fallbacks[child] = fallbackRow[column]
				queue = append(queue, child)
			}
		}
	}
}

func (a *automaton) row(at state) []state { return a.next[int(at)*a.width:][:a.width] }

func (a *automaton) step(at state, b byte) state { return a.next[int(at)*a.width+int(a.columns[b])] }

// wordsAt lists the words that end with the byte which led to this state.
func (a *automaton) wordsAt(at state) []uint16 { return a.found[a.ends[at].from:a.ends[at].to] }

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
