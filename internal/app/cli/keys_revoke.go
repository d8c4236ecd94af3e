package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

var errNothingRevoked = errors.New("nothing was revoked")

func revokeKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "Revoke an API key by the id that `keys list` shows"}
	cmd.Long = cmd.Short + ". Webhooks that it changed last are paused until someone resumes them."
	descendants := cmd.Flags().Bool("descendants", false, "also revoke the keys that it made, directly or through others")
	dryRun := cmd.Flags().Bool("dry-run", false, "list the keys that it made, and revoke nothing")
	yes := cmd.Flags().Bool("yes", false, "ask nothing, as without a terminal")
	flagsource.CommandLineOnly(cmd.Flags())
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		id := in.args[0]
		preview, err := in.api.PreviewRevocation(ctx, id)
		if *dryRun {
			return in.showPreview(preview, err)
		}
		asking := !*yes && isTerminal(in.stdin) && isTerminal(in.notes.w)
		if err != nil {
			// An earlier release has no preview, and a flood can crowd it out. Neither may stop a revocation.
			preview = new(api.RevocationPreview)
		}
		if asking {
			*descendants, err = in.confirmRevocation(preview, err, *descendants)
			if err != nil {
				return err
			}
		}
		var options []client.Option
		if *descendants {
			options = append(options, client.Param("descendants", "true"))
		}
		if err := in.api.RevokeKey(ctx, id, options...); err != nil {
			return err
		}
		return in.show(map[string]any{"id": id, "revoked": true}, func() {
			in.out.linef("Revoked %s.", id)
			if preview.Key.Scope != "read" && preview.Key.Scope != "links" {
				in.notes.linef("Any webhooks that it changed last are paused until someone resumes them.")
			}
			if !asking {
				in.noteDescendants(preview, *descendants)
			}
		})
	})
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func (in *invocation) showPreview(preview *api.RevocationPreview, err error) error {
	if err != nil {
		return err
	}
	return in.show(preview, func() {
		printDescendants(in.out, preview)
		if preview.LastAdmin {
			in.out.linef("It is the last admin key.")
		} else if preview.LastAdminWithDescendants {
			in.out.linef("With --descendants, no admin key would be left.")
		}
	})
}

func printDescendants(out *printer, preview *api.RevocationPreview) {
	if preview.TotalDescendants == 0 {
		out.linef("The key %q made no key that still works.", preview.Key.Name)
		return
	}
	out.linef("The key %q made these, directly or through others:", preview.Key.Name)
	printKeys(out, preview.Descendants)
	if more := preview.TotalDescendants - len(preview.Descendants); more > 0 {
		out.linef("and %d more.", more)
	}
}

func (in *invocation) noteDescendants(preview *api.RevocationPreview, revoked bool) {
	if preview.TotalDescendants == 0 {
		return
	}
	printDescendants(in.notes, preview)
	if revoked {
		in.notes.linef("They are revoked too.")
	} else {
		in.notes.linef("They still work. To end them: waypost keys revoke %s --descendants", preview.Key.ID)
	}
}

// confirmRevocation asks what the preview calls for, and reports whether the descendants are to go too.
func (in *invocation) confirmRevocation(preview *api.RevocationPreview, previewErr error, descendants bool) (bool, error) {
	answers := bufio.NewReader(in.stdin)
	// ask takes the end of the input for a wish to stop.
	ask := func(question string) (bool, error) {
		in.notes.write(question + " [y/N] ")
		line, err := answers.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return false, errNothingRevoked
		}
		word := strings.ToLower(strings.TrimSpace(line))
		return word == "y" || word == "yes", err
	}
	if preview.TotalDescendants > 0 {
		printDescendants(in.notes, preview)
	}
	if preview.TotalDescendants > 0 && !descendants {
		var err error
		descendants, err = ask("Revoke them too?")
		if err != nil {
			return false, err
		}
	}
	var warning string
	switch status := client.Status(previewErr); {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		warning = "The server did not say which keys it made, nor whether it is the last admin key."
	case preview.LastAdmin || descendants && preview.LastAdminWithDescendants:
		warning = "No admin key will be left. `waypost keys recover` on the server makes a new one."
	default:
		return descendants, nil
	}
	agreed, err := ask(warning + " Revoke anyway?")
	if err == nil && !agreed {
		err = errNothingRevoked
	}
	return descendants, err
}
