package main

import (
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/node"
	"waypost/internal/base/progress"
	"waypost/internal/logs/replication"
)

func regionReseedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reseed", Short: "Refill a region that has lost its disks from the other regions", Args: cobra.NoArgs,
		Long: "Refill a region from the longest copies of its logs. Run it at the region's address, with its servers\n" +
			"stopped and every other region running.",
	}
	var storage node.Storage
	storageFlags(cmd.Flags(), &storage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		steps := progress.New(cmd.ErrOrStderr())
		adopted, err := node.Reseed(cmd.Context(), storage, newLogger(slog.LevelError), steps.Update)
		steps.End()
		reportAdopted(cmd, adopted)
		if err == nil && len(adopted) > 0 {
			cmd.Println("\nWhatever the region acknowledged after those times had reached no other region, and is lost: new links,\n" +
				"edits, deletions, keys, revocations, blocks and clicks. Make any revocation or block from then again.\n" +
				"Start the region with empty stores, and never again on its old disks.")
		}
		return err
	}
	return cmd
}

func regionRetireCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "retire", Short: "Hand a region's links over to another region", Args: cobra.NoArgs,
		Long: "Wait until another region has all that this one wrote, and mark it as retired in the regions file.\n" +
			"Run it in the region that is to go, with its servers stopped.",
	}
	var storage node.Storage
	to := cmd.Flags().String("to", "", "the `region` that takes over")
	lost := cmd.Flags().Bool("lost", false, "its disks are gone: only rewrite the file, and accept the loss of what was not mirrored")
	storageFlags(cmd.Flags(), &storage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *to == "" {
			return errors.New("name the region that takes over with --to")
		}
		steps := progress.New(cmd.ErrOrStderr())
		err := node.Retire(cmd.Context(), storage, *to, *lost, newLogger(slog.LevelError), steps.Update)
		steps.End()
		if err == nil {
			cmd.Printf("%s is retired in %s. Restart the other regions with that file, and then run `waypost region adopt` in %s.\n",
				storage.Region, storage.RegionsFile, *to)
		}
		return err
	}
	return cmd
}

func regionAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "adopt", Short: "Take over the logs of the regions that are retired to this one"}
	return systemCommand(cmd, func(cmd *cobra.Command, system *node.System) error {
		steps := progress.New(cmd.ErrOrStderr())
		adopted, err := system.AdoptRetired(cmd.Context(), steps.Update)
		steps.End()
		if err == nil || len(adopted) > 0 {
			reportAdopted(cmd, adopted)
		}
		return err
	})
}

func reportAdopted(cmd *cobra.Command, adopted []replication.Adopted) {
	if len(adopted) == 0 {
		cmd.Println("No log was taken over.")
	}
	for _, log := range adopted {
		reach := "is empty"
		if log.Through > 0 {
			reach = "reaches to " + log.LastAt.UTC().Format(time.RFC3339Nano)
		}
		cmd.Printf("%s's log %s: %d messages from the copy in %s, which %s. Its epoch is now %d.\n",
			log.Origin, log.Log, log.Through, log.From, reach, log.Epoch)
	}
}
