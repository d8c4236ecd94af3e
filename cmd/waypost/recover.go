package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"waypost/internal/node"
)

func recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover", Short: "Make a new admin key from the data folder, whether the server runs or not", Args: cobra.NoArgs,
	}
	var storage node.Storage
	storageFlags(cmd.Flags(), &storage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		system, err := node.Attach(cmd.Context(), storage, newLogger(slog.LevelWarn))
		if err != nil {
			return err
		}
		defer system.Close()
		token, err := system.RecoverAdminKey(cmd.Context())
		if err != nil {
			return err
		}
		cmd.PrintErrln("This is a new admin key, shown only now. Earlier keys work until you revoke them.")
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "export WAYPOST_KEY=%s\n", token)
		return err
	}
	return cmd
}
