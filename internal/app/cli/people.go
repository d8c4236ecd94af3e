package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/domain/api"
)

func peopleCommand() *cobra.Command {
	cmd := listPeopleCommand("people", "List and erase people, and reset their passwords (admins only)")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listPeopleCommand("list", "List the people of all owners"), resetPasswordCommand(), erasePersonCommand())
	return cmd
}

func listPeopleCommand(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	search := searchFlags(cmd)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.People(ctx, search()...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			rows := [][]string{{"ID", "EMAIL", "SIGNS IN WITH", "OWNERS"}}
			for _, person := range list.People {
				var owners []string
				for _, membership := range person.Memberships {
					owners = append(owners, membership.Owner+" ("+membership.Role+")")
				}
				rows = append(rows, []string{person.ID, person.Email, cmp.Or(person.Issuer, "a password"), strings.Join(owners, ", ")})
			}
			in.out.table(rows)
			in.notes.linef("%d of %d", len(list.People), list.Total)
		})
	})
}

func resetPasswordCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reset ID", Short: "End a person's password and sessions, and print a link to set a new one"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		reset, err := in.api.ResetPassword(ctx, in.args[0])
		if err != nil {
			return err
		}
		return in.show(reset, func() {
			in.out.linef("%s", reset.ResetURL)
			in.notes.linef("  It works once, until %s.", localTime(reset.ExpiresAt))
		})
	})
}

func erasePersonCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "erase ID", Short: "Remove a person from every owner, and erase who they were, for good"}
	confirmed := requireYes(cmd)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		return confirmed(in, func() (*api.Erasure, error) { return in.api.ErasePerson(ctx, in.args[0]) })
	})
}
