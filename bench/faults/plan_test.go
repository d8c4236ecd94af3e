package main

import (
	"reflect"
	"testing"
)

func TestEachRoundDealsEveryFaultOnce(t *testing.T) {
	all := func(fault) bool { return true }
	steps, dealt := long.deal(7, all), map[fault]int{}
	for _, s := range steps {
		targets := map[string]bool{}
		for _, f := range s.faults {
			if dealt[f]++; targets[f.target] {
				t.Errorf("two faults of one target: %v", s)
			}
			targets[f.target] = true
		}
	}
	for _, f := range faults {
		if dealt[f] != long.rounds && (f != slowest || dealt[f] != (long.rounds+1)/2) {
			t.Errorf("%v was dealt %d times in %d rounds", f, dealt[f], long.rounds)
		}
	}
	if !reflect.DeepEqual(steps, long.deal(7, all)) || reflect.DeepEqual(steps, long.deal(8, all)) {
		t.Error("the steps do not follow from the seed")
	}
}
