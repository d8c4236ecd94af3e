package natsd

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"waypost/internal/mesh"
	"waypost/internal/secret"
)

// Login signs in to an origin's account.
func Login(root secret.Root, origin uint32) nats.Option {
	return nats.UserInfo(mesh.Account(origin), password(root, origin))
}

func password(root secret.Root, origin uint32) string {
	sum := secret.MAC(root.Key(secret.Peers), "account "+mesh.Account(origin))
	return hex.EncodeToString(sum[:])
}

func configText(config Config) string {
	var text strings.Builder
	local := config.Topology.Local
	fmt.Fprintf(&text, "server_name: %q\n", mesh.Domain(local))
	// By default JetStream acknowledges first and syncs minutes later.
	fmt.Fprintf(&text, "jetstream { domain: %q, sync_interval: always }\n", mesh.Domain(local))
	text.WriteString("accounts {\n")
	for _, region := range config.Topology.Regions {
		account := mesh.Account(region.ID)
		fmt.Fprintf(&text, "  %s { jetstream: enabled, users: [{user: %q, password: %q}] }\n",
			account, account, password(config.Secret, region.ID))
	}
	text.WriteString("}\n")
	return text.String()
}
