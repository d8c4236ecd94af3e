package main

import (
	"reflect"
	"testing"
)

func TestEachRoundDealsEveryFaultOnce(t *testing.T) {
	all := func(fault) bool { return true }
	for _, p := range []profile{long, clusters} {
		p.rounds = 3
		steps, dealt := p.deal(7, all), map[fault]int{}
		for _, s := range steps {
			targets := map[string]bool{}
			for _, f := range s.faults {
				if targets[f.target] {
					t.Errorf("two faults of one target: %v", s)
				}
				targets[f.target] = true
				dealt[f]++
			}
		}
		for _, f := range p.faults {
			want := 3
			if f.healsSlowly() {
				want = 2
			}
			if dealt[f] != want {
				t.Errorf("%v was dealt %d times in 3 rounds", f, dealt[f])
			}
		}
		if !reflect.DeepEqual(steps, p.deal(7, all)) || reflect.DeepEqual(steps, p.deal(8, all)) {
			t.Error("the steps do not follow from the seed")
		}
	}
}

func TestLosingMachinesDealsEveryFaultAndLeavesOneOfEachKind(t *testing.T) {
	p := clusters
	p.group = byMachine
	dealt := map[fault]bool{}
	for _, s := range p.deal(7, func(fault) bool { return true }) {
		kinds := map[string]bool{}
		for _, f := range s.faults {
			if kinds[kindOf(f.target)] {
				t.Errorf("two targets of one kind: %v", s)
			}
			kinds[kindOf(f.target)] = true
			dealt[f] = true
		}
	}
	for _, f := range p.faults {
		if !dealt[f] {
			t.Errorf("%v was not dealt", f)
		}
	}
}
