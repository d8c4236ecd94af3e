// Waypost is a URL shortener with stream analytics. This one binary is its server, its API client
// and its operators' tools.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"waypost/internal/app/cli"
	"waypost/internal/base/flagsource"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// From then on, a second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := rootCommand(serve).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "waypost:", err)
		os.Exit(1)
	}
}

func rootCommand(action serveAction) *cobra.Command {
	root := &cobra.Command{
		Use:   "waypost",
		Short: "A URL shortener with stream analytics",
		Long: "Waypost is a URL shortener with stream analytics. Begin with `waypost serve`.\n\n" +
			"Every flag is also an environment variable (--api-listen is WAYPOST_API_LISTEN) and a key in --config.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	root.SetOut(os.Stdout)
	root.AddCommand(serveCommand(action), migrateCommand(), rebuildCommand(), verifyCommand(), backupCommand(), regionCommand(), labCommand(), loadCommand(), versionCommand())
	for _, command := range cli.Commands() {
		switch command.Name() {
		case "keys":
			command.AddCommand(recoverCommand())
		case "restore":
			alsoRestoreBackups(command)
		}
		root.AddCommand(command)
	}
	flagsource.Bind(root)
	return root
}

func newLogger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
