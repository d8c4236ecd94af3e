package main

import (
	"context"
	"errors"

	"waypost/internal/domain/api"
)

const minRulesRatio = 0.85

// measureRules makes every visit fail four rules and then match a split.
func measureRules(ctx context.Context, s *session) ([]row, error) {
	return s.withLoneEdge(ctx, 1, withoutAnalytics, func(e *loneEdge) ([]row, error) {
		ruled, err := e.back.Admin().Shorten(ctx, api.NewLink{LongURL: destination, Options: api.Options{Rules: []api.Rule{
			{Country: api.AnyOf{"DE", "AT", "CH"}, LongURL: destination},
			{OS: api.AnyOf{"iOS"}, LongURL: destination},
			{Language: api.AnyOf{"fr"}, LongURL: destination},
			{Query: map[string]string{"ref": "mail"}, Hours: "00:00-24:00", TZ: "Europe/Berlin", LongURL: destination},
			{Split: []api.Variant{{LongURL: destination}, {LongURL: destination}}},
		}}})
		if err := errors.Join(err, e.holdInNormal(ctx)); err != nil {
			return nil, err
		}
		language := []string{"--header", "Accept-Language: en-US,en;q=0.9"}
		withRules := &contender{name: "five rules", code: ruled.Code, baseURL: e.VisitorURL, process: e.Process, wrkArgs: language}
		plain := &contender{name: "plain", code: e.codes[0], baseURL: e.VisitorURL, process: e.Process, wrkArgs: language}
		if err := s.alternate(ctx, e.loadCPU, withRules, plain); err != nil {
			return nil, err
		}
		rate, plainRate := median(withRules.rates), median(plain.rates)
		speed := compared("Redirects a second with five rules, against none", grouped, rate, plainRate)
		return []row{
			speed.withTarget("≥ 0.85×", rate >= minRulesRatio*plainRate),
			compared("CPU time for each", micros, median(withRules.cpuMicros), median(plain.cpuMicros)),
		}, nil
	})
}
