package main

import (
	"github.com/spf13/pflag"

	"waypost/internal/app/node"
)

func signOnFlags(flags *pflag.FlagSet, config *node.Config) {
	signOn := &config.SignOn
	flags.StringVar(&signOn.Issuer, "oidc-issuer", "", "`URL` of an OpenID Connect provider, for single sign-on")
	flags.StringVar(&signOn.ClientID, "oidc-client-id", "", "Waypost's client `id` at that provider")
	flags.StringVar(&signOn.ClientSecret, "oidc-client-secret", "", "its `secret`; WAYPOST_OIDC_CLIENT_SECRET keeps it out of the process list")
	flags.StringSliceVar(&signOn.Scopes, "oidc-scopes", []string{"email", "profile"}, "`scopes` to ask for beside openid; some providers need groups")
	flags.StringSliceVar(&signOn.Groups, "oidc-groups", nil, "`roles` that the provider's groups give, each as GROUP=OWNER:ROLE")
	flags.StringVar(&signOn.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that lists a person's groups")
	flags.BoolVar(&config.NoPasswords, "no-passwords", false, "let people in only by single sign-on; API keys still work")
}
