package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

func ownersCommand() *cobra.Command {
	cmd := listOwnersCommand("owners", "List, create, change, suspend and erase owners")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listOwnersCommand("list", "List the owners (admins only)"), createOwnerCommand(), editOwnerCommand(), suspendCommand(), reinstateCommand(), handOverManyCommand(), eraseOwnerCommand())
	return cmd
}

func listOwnersCommand(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	search := cmd.Flags().String("search", "", "only those whose name contains this")
	flagsource.CommandLineOnly(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Owners(ctx, client.Param("q", *search))
		if err != nil {
			return err
		}
		return in.show(list, func() {
			rows := [][]string{{"NAME", "CREATED", "STATE", "DEFAULT DOMAIN"}}
			for _, owner := range list.Owners {
				state := "active"
				if owner.Erased {
					state = "erased"
				} else if owner.Suspended {
					state = "suspended"
				}
				rows = append(rows, []string{owner.Name, localTime(owner.CreatedAt), state, cmp.Or(owner.DefaultDomain, "-")})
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

func editOwnerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "edit NAME", Short: "Choose an owner's default domain"}
	domain := cmd.Flags().String("default-domain", "", "where its links go when no domain is named; '' for the server's default")
	flagsource.CommandLineOnly(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		if !in.flags.Changed("default-domain") {
			return errors.New("there is nothing to change: pass --default-domain")
		}
		owner, err := in.api.EditOwner(ctx, in.args[0], api.OwnerSettings{DefaultDomain: domain})
		if err != nil {
			return err
		}
		return in.show(owner, func() {
			in.out.linef("New links of %s go to %s.", owner.Name, cmp.Or(owner.DefaultDomain, "the server's default domain"))
		})
	})
}
