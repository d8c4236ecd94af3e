package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

func sharesCommand() *cobra.Command {
	cmd := listSharesCommand("shares", "List, create and revoke read-only pages of stats")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listSharesCommand("list", "List the shares"), createShareCommand(), revokeShareCommand())
	return cmd
}

func listSharesCommand(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	owner := cmd.Flags().String("owner", "", "only this owner's shares (admins only)")
	within := passOn(cmd, rangeFlags)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Shares(ctx, append(within(), client.Param("owner", *owner))...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			rows := [][]string{{"ID", "SHOWS", "NAME", "OWNER", "BY", "EXPIRES", "STOPPED"}}
			for _, share := range list.Shares {
				rows = append(rows, []string{share.ID, subjectOfShare(share), share.Name, share.Owner, share.MakerName, expiryOfShare(share), share.Stopped})
			}
			in.out.table(rows)
			in.notes.linef("%d of %d", len(list.Shares), list.Total)
		})
	})
}

func subjectOfShare(share api.Share) string {
	if share.Link != nil {
		return share.Link.ShortURL
	}
	return "the tag " + share.Tag
}

func expiryOfShare(share api.Share) string {
	if share.ExpiresAt == nil {
		return "never"
	}
	return localTime(*share.ExpiresAt)
}

func createShareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create [CODE]", Short: "Share a link's or a tag's stats, and print the page's address, once",
		Example: "  waypost shares create menu\n  waypost shares create --tag spring --name Acme --expires-at 2030-01-31",
	}
	var request api.NewShare
	tag := cmd.Flags().String("tag", "", "share this tag's stats instead of a link's")
	owner := cmd.Flags().String("owner", "", "with --tag: whose links are meant (admins only)")
	expiry := cmd.Flags().String("expires-at", "", "when the page stops working, such as 2030-01-31")
	cmd.Flags().StringVar(&request.Name, "name", "", "tells it from your other shares; its readers never see it")
	cmd.Flags().BoolVar(&request.Conversions, "conversions", false, "also show conversions and their amounts")
	return linkCommand(cmd, func(ctx context.Context, in *invocation, link target) (err error) {
		if in.flags.Changed("expires-at") {
			at, err := parseTime("--expires-at", *expiry, time.Local)
			if err != nil {
				return err
			}
			request.ExpiresAt = &at
		}
		var share *api.CreatedShare
		switch {
		case *tag != "" && cmp.Or(link.code, link.domain) == "":
			share, err = in.api.ShareTag(ctx, *tag, request, client.Param("owner", *owner))
		case link.code != "" && cmp.Or(*tag, *owner) == "":
			share, err = in.api.ShareLink(ctx, link.code, request, link.with()...)
		default:
			return errors.New("give either a CODE or --tag; --domain goes with a CODE, and --owner with --tag")
		}
		if err != nil {
			return err
		}
		return in.show(share, func() {
			in.out.linef("%s", share.URL)
			in.notes.linef("  Shows the stats of %s to anyone who has it. Id %s, expires %s. Save it now: it is not shown again.",
				subjectOfShare(share.Share), share.ID, expiryOfShare(share.Share))
		})
	})
}

func revokeShareCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "Revoke a share by the id that `shares list` shows"}
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		id := in.args[0]
		if err := in.api.RevokeShare(ctx, id); err != nil {
			return err
		}
		return in.show(map[string]any{"id": id, "revoked": true}, func() { in.out.linef("Revoked %s.", id) })
	})
}
