package cli

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

// keysCommand does the same as `keys list` when it is given no subcommand.
func keysCommand() *cobra.Command {
	cmd := listKeysCommand("keys", "List, create and revoke API keys")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listKeysCommand("list", "List the live and the lately expired API keys"), createKeyCommand(), revokeKeyCommand())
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
			printKeys(in.out, list.Keys)
			if len(list.MissingRegions) > 0 {
				in.notes.linef("LAST USED leaves out the regions that did not answer: %s.", strings.Join(list.MissingRegions, ", "))
			}
		})
	})
}

func printKeys(out *printer, keys []api.Key) {
	rows := [][]string{{"ID", "NAME", "OWNER", "SCOPE", "CREATED", "BY", "LAST USED", "EXPIRES"}}
	for _, key := range keys {
		expiry := optionalTime(key.ExpiresAt)
		if key.Expired {
			expiry += " (expired)"
		}
		rows = append(rows, []string{
			key.ID, key.Name, key.Owner, key.Scope, localTime(key.CreatedAt), cmp.Or(key.CreatedBy.Name, "-"), optionalTime(key.LastUsedAt), expiry,
		})
	}
	out.table(rows)
}

func optionalTime(at *time.Time) string {
	if at == nil {
		return "-"
	}
	return localTime(*at)
}

func createKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create NAME", Short: "Make an API key and print it, once"}
	expiry := cmd.Flags().String("expires-at", "", "when it stops working: a time such as 2030-01-31, or from now, such as 90d or 12h")
	flagsource.CommandLineOnly(cmd.Flags()) // WAYPOST_EXPIRES_AT may be meant for links.
	scope := cmd.Flags().String("scope", "write", "read; links, which also changes links; write, which also manages keys and people; or admin")
	owner := cmd.Flags().String("owner", "", "make it for this owner (admins only)")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		request := api.NewKey{Name: in.args[0], Scope: *scope, Owner: *owner}
		if in.flags.Changed("expires-at") {
			at, err := parseKeyExpiry(*expiry, time.Now())
			if err != nil {
				return err
			}
			request.ExpiresAt = &at
		}
		key, err := in.api.CreateKey(ctx, request)
		if err != nil {
			return err
		}
		return in.show(key, func() {
			in.out.linef("%s", key.Token)
			in.notes.linef("  %s key %q of %s, id %s. Save it now: it is not shown again.", key.Scope, key.Name, key.Owner, key.ID)
			if key.ExpiresAt != nil {
				in.notes.linef("  It expires at %s.", localTime(*key.ExpiresAt))
			}
		})
	})
}

func parseKeyExpiry(text string, now time.Time) (time.Time, error) {
	number, inDays := strings.CutSuffix(text, "d")
	if days, err := strconv.ParseUint(number, 10, 16); err == nil && inDays {
		return now.AddDate(0, 0, int(days)), nil
	}
	if span, err := time.ParseDuration(text); err == nil {
		return now.Add(span), nil
	}
	at, err := parseTime("--expires-at", text, time.Local)
	if err != nil {
		return at, errors.New(err.Error() + ", or like 90d or 12h")
	}
	return at, nil
}
