package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

func domainsCommand() *cobra.Command {
	cmd := listDomainsCommand("domains", "List, add, change and remove short domains")
	cmd.Args = cobra.NoArgs
	cmd.AddCommand(listDomainsCommand("list", "List the domains that you can use"), addDomainCommand(), editDomainCommand(), removeDomainCommand())
	return cmd
}

func printDomains(out *printer, domains ...api.Domain) {
	rows := [][]string{{"HOST", "HOME", "CODES", "OWNERS", "ROOT", "NOT FOUND"}}
	for _, d := range domains {
		if d.Default {
			d.Host += " (default)"
		}
		rows = append(rows, []string{d.Host, d.HomeRegion, d.CodeStyle, cmp.Or(strings.Join(d.Owners, ", "), "-"), cmp.Or(d.RootURL, "-"), cmp.Or(d.NotFoundURL, "-")})
	}
	out.table(rows)
}

func listDomainsCommand(use, short string) *cobra.Command {
	return apiCommand(&cobra.Command{Use: use, Short: short}, func(ctx context.Context, in *invocation) error {
		list, err := in.api.Domains(ctx)
		if err != nil {
			return err
		}
		return in.show(list, func() { printDomains(in.out, list.Domains...) })
	})
}

func addDomainFlags(cmd *cobra.Command) func() (api.DomainSettings, error) {
	flags := cmd.Flags()
	owners := flags.StringSlice("owners", nil, "all who may make links on it, beside admins; '' for everyone")
	flags.String("root-url", "", "where a visit without a code goes; '' for a plain page")
	flags.String("not-found-url", "", "where a visit to an unknown code goes; '' for a 404")
	flags.String("code-style", "", "snowflake, short or random")
	flags.String("apple-app-site-association", "", "the JSON file with which iOS opens its links in an app; '' for none")
	flags.String("assetlinks", "", "the JSON file with which Android opens its links in an app; '' for none")
	flagsource.CommandLineOnly(flags)
	given := func(name string) *string {
		if flag := flags.Lookup(name); flag.Changed {
			return new(flag.Value.String())
		}
		return nil
	}
	return func() (api.DomainSettings, error) {
		settings := api.DomainSettings{RootURL: given("root-url"), NotFoundURL: given("not-found-url"), CodeStyle: given("code-style")}
		if flags.Changed("owners") {
			settings.Owners = append([]string{}, *owners...)
		}
		var appleErr, androidErr error
		settings.AppleAppSiteAssociation, appleErr = readAppFile(given("apple-app-site-association"))
		settings.AssetLinks, androidErr = readAppFile(given("assetlinks"))
		return settings, errors.Join(appleErr, androidErr)
	}
}

// readAppFile gives nil for a flag that is not set, and null for an empty path, which removes the file.
func readAppFile(path *string) (json.RawMessage, error) {
	if path == nil {
		return nil, nil
	}
	if *path == "" {
		return json.RawMessage("null"), nil
	}
	text, err := flagsource.ReadText(*path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", *path, err)
	}
	var content json.RawMessage
	if err := json.Unmarshal(text, &content); err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", *path, err)
	}
	return content, nil
}

func addDomainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add HOST", Short: "Register a domain, or bring a removed one back with its settings (admins only)"}
	home := cmd.Flags().String("home-region", "", "where its aliases are claimed, for good (default: the server's)")
	readSettings := addDomainFlags(cmd)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		settings, err := readSettings()
		if err != nil {
			return err
		}
		domain, err := in.api.AddDomain(ctx, api.NewDomain{Host: in.args[0], HomeRegion: *home, DomainSettings: settings})
		if err != nil {
			return err
		}
		return in.show(domain, func() { printDomains(in.out, *domain) })
	})
}

func editDomainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "edit HOST", Short: "Change a domain, the default one too (admins only)"}
	readSettings := addDomainFlags(cmd)
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		settings, err := readSettings()
		if err != nil {
			return err
		}
		domain, err := in.api.EditDomain(ctx, in.args[0], settings)
		if err != nil {
			return err
		}
		return in.show(domain, func() { printDomains(in.out, *domain) })
	})
}

func removeDomainCommand() *cobra.Command {
	return apiCommand(&cobra.Command{Use: "remove HOST", Short: "Stop serving a domain (admins only)"}, func(ctx context.Context, in *invocation) error {
		if err := in.api.RemoveDomain(ctx, in.args[0]); err != nil {
			return err
		}
		return in.show(map[string]any{"host": in.args[0], "removed": true}, func() {
			in.out.linef("Removed %s. Its links and settings come back with: waypost domains add %[1]s", in.args[0])
		})
	})
}
