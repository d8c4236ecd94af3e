package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

func searchFlags(cmd *cobra.Command) func() []client.Option {
	search := cmd.Flags().String("search", "", "only those whose address holds this text")
	within := passOn(cmd, rangeFlags)
	return func() []client.Option { return append(within(), client.Param("q", *search)) }
}

// memberCommand is a command about the people of one owner: the key's own, or the one that --owner names.
func memberCommand(cmd *cobra.Command, run func(ctx context.Context, in *invocation, owner string) error) *cobra.Command {
	owner := cmd.Flags().String("owner", "", "this owner's people (admins only)")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		if *owner != "" {
			return run(ctx, in, *owner)
		}
		me, err := in.api.Me(ctx)
		if err != nil {
			return err
		}
		return run(ctx, in, me.Owner)
	})
}

func membersCommand() *cobra.Command {
	cmd := listMembersCommand("members", "List, invite and remove an owner's people")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listMembersCommand("list", "List the people and invitations"), inviteCommand(), roleCommand(), removeMemberCommand())
	return cmd
}

func listMembersCommand(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	search := searchFlags(cmd)
	return memberCommand(cmd, func(ctx context.Context, in *invocation, owner string) error {
		list, err := in.api.Members(ctx, owner, search()...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			printMembers(in.out, list.Members...)
			in.notes.linef("%d of %d", len(list.Members), list.Total)
		})
	})
}

func printMembers(out *printer, members ...api.Member) {
	rows := [][]string{{"ID", "EMAIL", "ROLE", "STATUS", "INVITED BY", "PERSON"}}
	for _, member := range members {
		by := member.InvitedBy
		if member.FromGroup {
			by = "a group"
		}
		rows = append(rows, []string{member.ID, member.Email, member.Role, member.Status, by, member.PersonID})
	}
	out.table(rows)
}

func inviteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "invite EMAIL", Short: "Make an invitation link and print it, once"}
	role := cmd.Flags().String("role", "editor", "viewer, editor or manager")
	return memberCommand(cmd, func(ctx context.Context, in *invocation, owner string) error {
		invited, err := in.api.Invite(ctx, owner, in.args[0], *role)
		if err != nil {
			return err
		}
		return in.show(invited, func() {
			in.out.linef("%s", invited.InviteURL)
			in.notes.linef("  Give it to %s, who joins %s as %s. It works once, until %s.", invited.Email, owner, invited.Role, localTime(*invited.ExpiresAt))
		})
	})
}

// findMember takes the id of a membership or a person, or an address that only one member has.
func (in *invocation) findMember(ctx context.Context, owner, name string) (api.Member, error) {
	if name == "" { // It would match the empty person of every invitation.
		return api.Member{}, errors.New("name a member by id or address")
	}
	list, err := in.api.Members(ctx, owner, client.Param("q", name), client.Param("limit", "1000"))
	if err != nil {
		return api.Member{}, err
	}
	found := slices.DeleteFunc(list.Members, func(member api.Member) bool {
		return member.ID != name && member.PersonID != name && !strings.EqualFold(member.Email, name)
	})
	switch len(found) {
	case 0:
		return api.Member{}, fmt.Errorf("%s has no member %q: `waypost members` lists them", owner, name)
	case 1:
		return found[0], nil
	}
	return api.Member{}, fmt.Errorf("%s has %d members %q: name one by the id that `waypost members` shows", owner, len(found), name)
}

// guardLastManager adds --yes, and returns a function that refuses to go on without it for an owner's last manager.
func guardLastManager(cmd *cobra.Command) func(api.Member) error {
	yes := cmd.Flags().Bool("yes", false, "go on even if no person would manage the owner")
	flagsource.CommandLineOnly(cmd.Flags())
	return func(member api.Member) error {
		if member.LastManager && !*yes {
			return fmt.Errorf("%s is the last manager, so only keys could manage this owner: add --yes", member.Email)
		}
		return nil
	}
}

func roleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "role MEMBER ROLE", Short: "Make a member, by id or address, a viewer, editor or manager"}
	guard := guardLastManager(cmd)
	return memberCommand(cmd, func(ctx context.Context, in *invocation, owner string) error {
		role := in.args[1]
		member, err := in.findMember(ctx, owner, in.args[0])
		if err == nil && role != member.Role {
			err = guard(member)
		}
		if err != nil {
			return err
		}
		changed, err := in.api.ChangeRole(ctx, owner, member.ID, role)
		if err != nil {
			return err
		}
		return in.show(changed, func() { printMembers(in.out, *changed) })
	})
}

func removeMemberCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove MEMBER", Short: "End a member's access, sessions and keys, or withdraw an invitation"}
	cmd.Long = cmd.Short + ". Webhooks that they or their keys changed last are paused until someone resumes them."
	guard := guardLastManager(cmd)
	return memberCommand(cmd, func(ctx context.Context, in *invocation, owner string) error {
		member, err := in.findMember(ctx, owner, in.args[0])
		if err != nil {
			return err
		}
		if err := guard(member); err != nil {
			return err
		}
		if err := in.api.RemoveMember(ctx, owner, member.ID); err != nil {
			return err
		}
		return in.show(map[string]any{"id": member.ID, "removed": true}, func() {
			in.out.linef("Removed %s from %s.", member.Email, owner)
			if member.PersonID != "" {
				in.notes.linef("Any webhooks that they or their keys changed last are paused until someone resumes them.")
			}
			if member.FromGroup {
				in.notes.linef("Take them out of the group at your sign-on provider too, or they join again at their next sign-on.")
			}
		})
	})
}
