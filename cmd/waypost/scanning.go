package main

import (
	"time"

	"github.com/spf13/pflag"

	"waypost/internal/app/node"
)

func scanFlags(flags *pflag.FlagSet, config *node.Config) {
	scan := &config.Notifier.Scan
	flags.StringVar(&scan.WebRiskKey, "web-risk-key", "", "API `key` with which destinations are sent to Google's Web Risk; WAYPOST_WEB_RISK_KEY keeps it out of the process list")
	flags.StringVar(&scan.WebRiskURL, "web-risk-url", "https://webrisk.googleapis.com", "`URL` of Web Risk, or of a proxy for it")
	flags.StringVar(&scan.HookURL, "scan-hook", "", "`URL` of your own scanner, which is asked about each destination")
	flags.StringVar(&scan.HookToken, "scan-hook-token", "", "bearer `token` for it; WAYPOST_SCAN_HOOK_TOKEN keeps it out of the process list")
	flags.Float64Var(&scan.Rate, "scan-rate", 10, "calls a second that a region makes to each scanning service")
	flags.TimeVar(&scan.Since, "scan-since", time.Time{}, []string{time.DateOnly, time.RFC3339},
		"`date` or time before which existing links are scanned only when clicked (default: all are scanned)")
}
