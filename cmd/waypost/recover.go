package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"waypost/internal/app/node"
)

func recoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "recover", Short: "Make a new admin key with the cluster secret, whether the server runs or not"}
	return systemCommand(cmd, func(cmd *cobra.Command, system *node.System) error {
		token, err := system.RecoverAdminKey(cmd.Context())
		if err != nil {
			return err
		}
		cmd.PrintErrln("This is a new admin key, shown only now. Earlier keys work until you revoke them.")
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "export WAYPOST_KEY=%s\n", token)
		return err
	})
}
