package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list [WORDS]", Short: "List or search links",
		Example: "  waypost list 'spring sale' --tag print --sort clicks",
	}
	flags := cmd.Flags()
	tag := flags.String("tag", "", "only links with this tag")
	order := flags.String("sort", "newest", "newest, oldest, updated or clicks")
	owner := flags.String("owner", "", "only this owner's links (admins only)")
	host := flags.String("host", "", "only links that lead to this host or its subdomains")
	domain := flags.String("domain", "*", "only links on this short domain; * for all")
	deleted := flags.Bool("deleted", false, "list the deleted links instead")
	limit := flags.Int("limit", 50, "links on a page")
	cursor := flags.String("cursor", "", "continue after an earlier page")
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		options := []client.Option{
			client.Param("tag", *tag), client.Param("sort", *order), client.Param("owner", *owner),
			client.Param("host", *host), client.Param("domain", *domain), client.Param("deleted", strconv.FormatBool(*deleted)),
			client.Param("limit", strconv.Itoa(*limit)), client.Param("cursor", *cursor),
		}
		if len(in.args) > 0 {
			options = append(options, client.Param("q", in.args[0]))
		}
		page, err := in.api.List(ctx, options...)
		if err != nil {
			return err
		}
		return in.show(page, func() {
			if len(page.Links) == 0 {
				in.notes.linef("No links found.")
				return
			}
			in.out.table(listRows(page.Links))
			if page.NextCursor != nil {
				in.notes.linef("There are more: repeat with --cursor %s", *page.NextCursor)
			}
		})
	})
}

func listRows(links []api.ListedLink) [][]string {
	const ownerColumn, conversionsColumn = 4, 7
	severalOwners := slices.ContainsFunc(links, func(l api.ListedLink) bool { return l.Owner != links[0].Owner })
	rows := [][]string{{"SHORT URL", "PEOPLE", "BOTS", "STATE", "OWNER", "GOES TO", "TITLE", "CONVERSIONS"}}
	for _, l := range links {
		rows = append(rows, []string{
			l.ShortURL, count(l.Clicks), count(l.BotClicks), stateOf(&l.Link), l.Owner, clip(l.LongURL, 50), clip(l.Title, 30),
			conversionsCell(l.Conversions),
		})
	}
	if !slices.ContainsFunc(links, func(l api.ListedLink) bool { return len(l.Conversions) > 0 }) {
		rows = withoutColumn(rows, conversionsColumn)
	}
	if !severalOwners {
		return withoutColumn(rows, ownerColumn)
	}
	return rows
}

func withoutColumn(rows [][]string, column int) [][]string {
	for i, row := range rows {
		rows[i] = slices.Delete(row, column, column+1)
	}
	return rows
}
