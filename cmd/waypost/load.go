package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/bench/load"
)

func loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "load [" + strings.Join(load.Scenarios, "|") + "]", Args: cobra.MaximumNArgs(1), ValidArgs: load.Scenarios,
		Short:   "Send generated traffic, and compare it with the stats",
		Example: "  waypost load spike --rate 20000 --max-p99 20ms --report spike.html",
	}
	config := load.Config{}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&config.Targets, "target", []string{"http://127.0.0.1:8080"}, "`URLs` of the edges")
	flags.StringVar(&config.Server, "server", "http://127.0.0.1:8081", "address of the API")
	flags.StringSliceVar(&config.Ops, "ops", []string{"http://127.0.0.1:8082"}, "`URLs` of the edges' operations listeners, for the mode and store reads")
	flags.StringVar(&config.Key, "key", "", "admin key; WAYPOST_KEY keeps it out of the process list")
	flags.BoolVar(&config.AllowRemote, "allow-remote", false, "allow addresses that are not on this machine")
	flags.IntVar(&config.Rate, "rate", 2000, "requests a second, at the peak")
	flags.DurationVar(&config.Duration, "duration", 15*time.Second, "how long to send")
	flags.IntVar(&config.Links, "links", 1000, "links to make")
	flags.IntVar(&config.Visitors, "visitors", 1_000_000, "people to draw visitors from")
	flags.IntVar(&config.Connections, "connections", 128, "connections, over all targets")
	flags.Uint64Var(&config.Seed, "seed", 1, "seed of the traffic")
	flags.DurationVar(&config.Settle, "settle", 30*time.Second, "how long the stats may take to catch up")
	flags.DurationVar(&config.MaxP99, "max-p99", 0, "fail if the visits' p99 is longer (default: no limit)")
	flags.Float64Var(&config.MaxErrorRate, "max-error-rate", 0, "fail if a larger share of requests does, such as 0.001")
	wantJSON := flags.Bool("json", false, "print the report as JSON")
	reportFile := flags.String("report", "", "write an HTML report to this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config.Scenario = "steady"
		if len(args) > 0 {
			config.Scenario = args[0]
		}
		config.Progress = cmd.ErrOrStderr()
		report, err := load.Run(cmd.Context(), config)
		if report == nil {
			return err
		}
		if *wantJSON {
			err = errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
		} else {
			for _, row := range report.Summary() {
				cmd.Printf("%-24s %s\n", row[0], row[1])
			}
		}
		if *reportFile != "" {
			var html bytes.Buffer
			err = errors.Join(err, report.WriteHTML(&html))
			err = errors.Join(err, os.WriteFile(*reportFile, html.Bytes(), 0o644))
		}
		if len(report.Failures) > 0 {
			err = errors.Join(err, errors.New(strings.Join(report.Failures, "; ")))
		}
		return err
	}
	return cmd
}
