package main

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"waypost/internal/base/flagsource"
	"waypost/internal/domain/budget"
)

// limitFlags declares a flag for each limit. The map gets the values of those that are given.
func limitFlags(flags *pflag.FlagSet) map[string]float64 {
	given := map[string]float64{}
	for _, limit := range budget.Limits {
		flags.Var(&limitFlag{Limit: limit, given: given}, limit.Name, limit.What)
	}
	return given
}

type limitFlag struct {
	budget.Limit
	given map[string]float64
}

func (f *limitFlag) String() string { return f.Amount() }

func (f *limitFlag) Type() string {
	return [...]string{budget.Count: "number", budget.Bytes: "size", budget.Time: "duration"}[f.Unit]
}

func (f *limitFlag) Set(text string) error {
	value, err := parseAmount(f.Unit, text)
	if err != nil {
		return err
	}
	if !(value > 0 && value < math.MaxInt64/1024) {
		return errors.New("a limit must be above zero, and finite")
	}
	f.Value = value
	f.given[f.Name] = value
	return nil
}

func parseAmount(unit budget.Unit, text string) (float64, error) {
	switch unit {
	case budget.Bytes:
		var size int64
		err := flagsource.Size(&size, "0").Set(text)
		return float64(size), err
	case budget.Time:
		var duration time.Duration
		err := flagsource.Duration(&duration, "0s").Set(text)
		return float64(duration), err
	}
	return strconv.ParseFloat(text, 64)
}
