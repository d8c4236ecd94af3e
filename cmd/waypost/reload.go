package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"waypost/internal/app/node"
)

// storesOnHangup reads the settings again on each SIGHUP, and passes on the stores that they name.
func storesOnHangup(ctx context.Context, logger *slog.Logger) <-chan node.Stores {
	hangups := make(chan os.Signal, 1)
	stores := make(chan node.Stores, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			// Parse the same command line again, with an action that only reports the stores.
			reparse := rootCommand(func(_ *cobra.Command, config node.Config) error {
				stores <- config.Stores
				return nil
			})
			if err := reparse.ExecuteContext(ctx); err != nil {
				logger.Error("could not read the configuration again, so nothing changes", "error", err)
			}
		}
	}()
	return stores
}
