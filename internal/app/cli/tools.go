package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

func codesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "codes CODE [NEW]", Short: "List a link's codes, or give it an extra one, or bring a removed one back",
		Example: "  waypost codes menu karte\n  waypost codes menu go.example/menu\n  waypost delete karte   # only that code",
	}
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		if len(in.args) > 1 {
			extra, err := parseTarget(in.args[1])
			if err != nil {
				return err
			}
			added, err := in.api.AddCode(ctx, t.code, api.NewCode{Alias: extra.code, Domain: extra.domain}, t.with()...)
			if err != nil {
				return err
			}
			return in.show(added, func() { in.out.linef("%s", added.ShortURL) })
		}
		list, err := in.api.Codes(ctx, t.code, t.with()...)
		if err != nil {
			return err
		}
		return in.show(list, func() {
			for _, code := range list.Codes {
				in.out.linef("%s", code.ShortURL)
			}
			for _, code := range list.Removed {
				in.notes.linef("Removed: %s. To bring it back: waypost restore %[1]s", code.ShortURL)
			}
		})
	})
}

// passOn defines flags that are query parameters of the same names, with _ for -.
func passOn(cmd *cobra.Command, usages map[string]string) func() []client.Option {
	values := map[string]*string{}
	for name, usage := range usages {
		values[strings.ReplaceAll(name, "-", "_")] = cmd.Flags().String(name, "", usage)
	}
	return func() (options []client.Option) {
		for name, value := range values {
			options = append(options, client.Param(name, *value))
		}
		return options
	}
}

func dryRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "dry-run CODE", Short: "Say where a visitor would go, and why",
		Example: "  waypost dry-run app --country DE --os iOS",
	}
	visitor := passOn(cmd, map[string]string{
		"ip": "the visitor's address", "user-agent": "the visitor's User-Agent", "language": "a tag such as de, or an Accept-Language header",
		"query": "the visit's query string", "country": "instead of what --ip tells", "device": "desktop, mobile, tablet or tv", "os": "such as iOS",
		"path": "what follows the code, for a link with --forward-path",
	})
	at := cmd.Flags().String("at", "", "the visit's time (default: now)")
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		options := t.with(visitor()...)
		if *at != "" {
			when, err := parseTime("--at", *at, time.Local)
			if err != nil {
				return err
			}
			options = append(options, client.Param("at", when.Format(time.RFC3339)))
		}
		route, err := in.api.DryRun(ctx, t.code, options...)
		if err != nil {
			return err
		}
		return in.show(route, func() {
			in.out.linef("%d %s", route.Status, route.Location)
			for _, step := range route.Steps {
				in.out.linef("  %s", step)
			}
		})
	})
}
