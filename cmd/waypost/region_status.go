package main

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/node"
	"waypost/internal/logs/replication"
)

func regionStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show how fresh this region's copy of each region is"}
	wantJSON := cmd.Flags().Bool("json", false, "print JSON")
	return systemCommand(cmd, func(cmd *cobra.Command, system *node.System) error {
		statuses, err := replication.Report(cmd.Context(), system.Mesh)
		if err != nil {
			return err
		}
		if *wantJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"region": system.Mesh.Local.Name, "regions": statuses})
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, "REGION\tID\tSTATE\tEPOCH\tLINK EVENTS\tBEHIND\tFRESH AS OF")
		for _, status := range statuses {
			behind := "?"
			if status.Behind != nil {
				behind = fmt.Sprint(*status.Behind)
			}
			fresh := "never"
			if at := status.FreshAsOf; at != nil {
				fresh = fmt.Sprintf("%s (%s ago)", at.Format(time.RFC3339), time.Since(*at).Round(time.Second))
			}
			_, _ = fmt.Fprintf(table, "%s\t%d\t%s\t%d\t%d\t%s\t%s\n",
				status.Name, status.ID, stateOf(status, system.Mesh.Local.Name), status.Epoch, status.LinkEvents, behind, fresh)
		}
		return table.Flush()
	})
}

func stateOf(status replication.Status, local string) string {
	state := fmt.Sprintf("linked, %d ms", status.RoundTripMillis)
	switch {
	case !status.Reachable:
		state = "cut off"
	case !status.Adopted:
		state = "waiting for `region adopt`"
	case status.Host == local:
		state = "here"
	}
	if status.Host != status.Name {
		return "retired to " + status.Host + ", " + state
	}
	return state
}
