package main

import (
	"fmt"
	"log/slog"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"waypost/internal/app/node"
	"waypost/internal/base/progress"
)

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "migrate", Short: "Bring the stores' schemas up to date", Args: cobra.NoArgs}
	var storage node.Storage
	storageFlags(cmd.Flags(), &storage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return node.Migrate(cmd.Context(), storage, newLogger(slog.LevelWarn), func(store string, version int) {
			cmd.Printf("The %s is at schema version %d.\n", store, version)
		})
	}
	return cmd
}

func rebuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rebuild", Short: "Build a new link store or stats store while the present one serves",
		Example: "  waypost rebuild --config waypost.toml --to-cassandra db1,db2,db3 --to-clickhouse clickhouse://ch1:9000",
	}
	var to node.Stores
	var toNATS node.NATS
	storeFlags(cmd.Flags(), "to-", &to)
	natsFlags(cmd.Flags(), "to-", &toNATS)
	return systemCommand(cmd, func(cmd *cobra.Command, system *node.System) error {
		steps := progress.New(cmd.ErrOrStderr())
		var err error
		next := "Built. To switch, name the new stores in the server's --config file and send it SIGHUP."
		movesLogs := toNATS.URL != ""
		if movesLogs {
			err = system.MoveLogs(cmd.Context(), toNATS, steps.Update)
			next = "Copied. From now on, start the server only with --nats."
		}
		onlyMovesLogs := movesLogs && to == node.Stores{}
		if err == nil && !onlyMovesLogs {
			err = system.Rebuild(cmd.Context(), to, steps.Update)
		}
		steps.End()
		if err == nil {
			cmd.Println(next)
		}
		return err
	})
}

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "verify", Short: "Compare the link store and the catalogue with the logs"}
	return systemCommand(cmd, func(cmd *cobra.Command, system *node.System) error {
		steps := progress.New(cmd.ErrOrStderr())
		differences := 0
		behind, err := system.Verify(cmd.Context(), steps.Update, func(difference string) {
			differences++
			cmd.Println(difference)
		})
		steps.End()
		if err != nil {
			return err
		}
		if behind > 0 {
			cmd.PrintErrf("The link store has yet to take in %s.\n", english.Plural(int(behind), "later event", ""))
		}
		if differences > 0 {
			return fmt.Errorf("found %s: `waypost rebuild` makes a new view", english.Plural(differences, "difference", ""))
		}
		cmd.Println("No differences.")
		return nil
	})
}
