package cli

import (
	"context"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// keysCommand does the same as `keys list` when it is given no subcommand.
func keysCommand() *cobra.Command {
	cmd := listKeysCommand("keys", "List, create and revoke API keys")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listKeysCommand("list", "List the live API keys"), createKeyCommand(), revokeKeyCommand())
	return cmd
}

func listKeysCommand(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	owner := cmd.Flags().String("owner", "", "only this owner's keys (admins only)")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Keys(ctx, client.Param("owner", *owner))
		if err != nil {
			return err
		}
		return in.show(list, func() {
			rows := [][]string{{"ID", "NAME", "OWNER", "SCOPE", "CREATED"}}
			for _, key := range list.Keys {
				rows = append(rows, []string{key.ID, key.Name, key.Owner, key.Scope, localTime(key.CreatedAt)})
			}
			in.out.table(rows)
		})
	})
}

func createKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create NAME", Short: "Make an API key and print it, once"}
	scope := cmd.Flags().String("scope", "write", "read, write or admin")
	owner := cmd.Flags().String("owner", "", "make it for this owner (admins only)")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		key, err := in.api.CreateKey(ctx, api.NewKey{Name: in.args[0], Scope: *scope, Owner: *owner})
		if err != nil {
			return err
		}
		return in.show(key, func() {
			in.out.linef("%s", key.Token)
			in.notes.linef("  %s key %q of %s, id %s. Save it now: it is not shown again.", key.Scope, key.Name, key.Owner, key.ID)
		})
	})
}

func revokeKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "Revoke an API key by the id that `keys list` shows"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		id := in.args[0]
		if err := in.api.RevokeKey(ctx, id); err != nil {
			return err
		}
		return in.show(map[string]any{"id": id, "revoked": true}, func() { in.out.linef("Revoked %s.", id) })
	})
}

func ownersCommand() *cobra.Command {
	cmd := listOwnersCommand("owners", "List, create, suspend and erase owners (admins only)")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listOwnersCommand("list", "List the owners"), createOwnerCommand(), suspendCommand(), reinstateCommand(), handOverManyCommand(), eraseOwnerCommand())
	return cmd
}

func listOwnersCommand(use, short string) *cobra.Command {
	return apiCommand(&cobra.Command{Use: use, Short: short}, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Owners(ctx)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			rows := [][]string{{"NAME", "CREATED", "STATE"}}
			for _, owner := range list.Owners {
				state := "active"
				if owner.Erased {
					state = "erased"
				} else if owner.Suspended {
					state = "suspended"
				}
				rows = append(rows, []string{owner.Name, localTime(owner.CreatedAt), state})
			}
			in.out.table(rows)
		})
	})
}

func createOwnerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create NAME", Short: "Add a person or a team"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		owner, err := in.api.CreateOwner(ctx, in.args[0])
		if err != nil {
			return err
		}
		return in.show(owner, func() {
			in.out.linef("Created %s. Give them a key: waypost keys create NAME --owner %[1]s", owner.Name)
		})
	})
}
