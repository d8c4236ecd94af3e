package main

import (
	"context"
	"errors"
	"fmt"

	"waypost/internal/domain/api"
)

const minRulesRatio = 0.85

// measureRules has every visit try four rules in vain, and then take a split.
func measureRules(ctx context.Context, s *session) ([]row, error) {
	return s.withLoneEdge(ctx, 1, withoutAnalytics, func(e *loneEdge) ([]row, error) {
		ruled, err := e.back.Admin().Shorten(ctx, api.NewLink{LongURL: destination, Options: api.Options{Rules: []api.Rule{
			{Country: api.AnyOf{"DE", "AT", "CH"}, LongURL: destination}, {OS: api.AnyOf{"iOS"}, LongURL: destination},
			{Language: api.AnyOf{"fr"}, LongURL: destination}, {Query: map[string]string{"ref": "mail"}, Hours: "00:00-24:00", TZ: "Europe/Berlin", LongURL: destination},
			{Split: []api.Variant{{LongURL: destination}, {LongURL: destination}}},
		}}})
		if err = errors.Join(err, e.holdInNormal(ctx)); err != nil {
			return nil, err
		}
		links := []contender{{name: "five rules", code: ruled.Code}, {name: "plain", code: e.codes[0]}}
		for run := range s.runs + 1 {
			for i := range links {
				c := &links[i]
				c.baseURL, c.process, c.wrkArgs = e.VisitorURL, e.Process, []string{"--header", "Accept-Language: en-US,en;q=0.9"}
				if run == 0 {
					err = c.warmUp(e.loadCPU, warmUp)
				} else {
					err = c.measure(e.loadCPU, s.duration)
				}
				if err != nil {
					return nil, err
				}
			}
		}
		rate, plainRate, cpu, plainCPU := median(links[0].rates), median(links[1].rates), median(links[0].cpuMicros), median(links[1].cpuMicros)
		return []row{
			{"Redirects a second with five rules, against none", grouped(rate), grouped(plainRate), ratio(rate, plainRate), "≥ 0.85×", rate >= minRulesRatio*plainRate},
			{what: "CPU time for each", figure: fmt.Sprintf("%.2f µs", cpu), baseline: fmt.Sprintf("%.2f µs", plainCPU), ratio: ratio(cpu, plainCPU)},
		}, nil
	})
}
