package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
)

// askAgainAfter is long enough for a far region's answer to reach the server, and for the server to ask anew.
const askAgainAfter = 1200 * time.Millisecond

func statusCommand() *cobra.Command {
	cmd := apiCommand(&cobra.Command{Use: "status", Short: "Show how every process and region is (admins only)"}, showStatus)
	cmd.AddCommand(apiCommand(&cobra.Command{
		Use: "history", Short: "Draw each region's last 15 minutes: rate, latency, cache hits, mode and lag",
	}, showStatusHistory))
	return cmd
}

func showStatus(ctx context.Context, in *invocation) error {
	// An edge's rate covers the time since the previous request.
	status, err := askUntilWhole(ctx, in.api.Status, func(status *api.Status) bool {
		lacksRate := func(p api.Process) bool { return p.Edge != nil && p.Edge.RequestsPerSecond == nil }
		return len(status.Processes) > 0 && !slices.ContainsFunc(status.Processes, lacksRate)
	})
	if err != nil {
		return err
	}
	return in.show(status, func() {
		rows := [][]string{{"PROCESS", "REGION", "STATE", "MODE", "REQUESTS/S", "CACHE HITS", "ROLES"}}
		for _, p := range status.Processes {
			state := cmp.Or(p.Unready, "ready")
			if p.Silent {
				state = "no answer"
			}
			edge := cmp.Or(p.Edge, &api.EdgeStatus{Mode: "-"})
			rows = append(rows, []string{
				p.Name, p.Region, state, edge.Mode,
				orDash(edge.RequestsPerSecond, amount), orDash(edge.CacheHitShare, percentage), strings.Join(p.Roles, ","),
			})
		}
		in.out.table(rows)
		printScanners(in.out, status.Scanners)
	})
}

func printScanners(out *printer, scanners []api.Scanner) {
	if len(scanners) == 0 {
		return
	}
	rows := [][]string{{"SCANNER", "REGION", "STATE", "BACKLOG", "RETRYING", "CLICKED", "EARLIER LINKS", "LAST ERROR"}}
	for _, s := range scanners {
		state, earlier, lastError := "ok", "done", "-"
		if s.Down {
			state = "down"
		}
		if s.EarlierLinksAt != nil {
			earlier = "at " + localTime(*s.EarlierLinksAt)
		}
		if s.LastErrorAt != nil {
			lastError = localTime(*s.LastErrorAt) + ": " + s.LastError
		}
		backlog := time.Duration(s.BacklogSeconds) * time.Second
		rows = append(rows, []string{
			s.Service, s.Region, state, backlog.String(), count(uint64(s.Retrying)), count(uint64(s.ClickedWaiting)), earlier, lastError,
		})
	}
	out.linef("")
	out.table(rows)
}

func showStatusHistory(ctx context.Context, in *invocation) error {
	history, err := askUntilWhole(ctx, in.api.StatusHistory, func(history *api.StatusHistory) bool {
		isLate := func(region api.RegionHistory) bool { return latestOf(region.BehindSeconds) == nil }
		return !slices.ContainsFunc(history.Regions, isLate)
	})
	if err != nil {
		return err
	}
	return in.show(history, func() { printStatusHistory(in.out, history) })
}

// askUntilWhole asks a second time if the first answer is not whole, and then takes what it gets.
func askUntilWhole[T any](ctx context.Context, ask func(context.Context) (*T, error), whole func(*T) bool) (*T, error) {
	answer, err := ask(ctx)
	if err != nil || whole(answer) {
		return answer, err
	}
	if !retry.Pause(ctx, askAgainAfter) {
		return nil, ctx.Err()
	}
	return ask(ctx)
}

func orDash(value *float64, format func(float64) string) string {
	if value == nil {
		return "-"
	}
	return format(*value)
}

// amount keeps a decimal for a small number, so that a slow rate does not read as none.
func amount(value float64) string {
	if value < 10 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0")
	}
	return count(uint64(math.Round(value)))
}

func percentage(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
