// Package cli holds the commands that use Waypost's API from a terminal. Each
// prints for people, or the API's own answer with --json.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"waypost/internal/app/client"
)

const (
	defaultServer = "http://127.0.0.1:8081"
	retryFor      = 3 * time.Second
	waitFor       = time.Minute
)

// Group is a set of commands under one heading of the help.
type Group struct {
	Title    string
	Commands []*cobra.Command
}

// Groups returns the client commands. Their errors are safe to print.
func Groups() []Group {
	return []Group{
		{"Links", []*cobra.Command{
			shortenCommand(), getCommand(), listCommand(), editCommand(), deleteCommand(), restoreCommand(),
			historyCommand(), handOverCommand(), codesCommand(), dryRunCommand(), qrCommand(), qrZipCommand(),
		}},
		{"Stats", []*cobra.Command{statsCommand(), watchCommand(), sharesCommand(), convertCommand(), unknownCodesCommand()}},
		{"Feed and webhooks", []*cobra.Command{feedCommand(), webhooksCommand()}},
		{"Many links at once", []*cobra.Command{bulkCommand(), importCommand(), exportCommand()}},
		{"Owners, people, keys and domains", []*cobra.Command{ownersCommand(), membersCommand(), peopleCommand(), keysCommand(), domainsCommand()}},
		{"Audit and undo", []*cobra.Command{auditCommand(), undoCommand()}},
		{"Abuse and erasure", []*cobra.Command{blockCommand(), unblockCommand(), blocksCommand(), eraseCommand(), erasuresCommand(), storesCommand()}},
		{"Operations", []*cobra.Command{statusCommand()}},
	}
}

// invocation is what a running command works with.
type invocation struct {
	api      *client.Client
	args     []string
	stdin    io.Reader
	out      *printer // the result
	notes    *printer // remarks that a pipe should not get
	flags    *pflag.FlagSet
	wantJSON bool
}

// show prints the answer as JSON, or else calls forPeople.
func (in *invocation) show(answer any, forPeople func()) error {
	if in.wantJSON {
		in.out.json(answer)
	} else {
		forPeople()
	}
	return in.out.err
}

// open opens a file to read. The path "-" means standard input.
func (in *invocation) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(in.stdin), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder", path)
	}
	return os.Open(path)
}

// save calls write to fill a file, which gets its name only once it is complete. The paths "" and "-"
// mean standard output.
func (in *invocation) save(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		if isTerminal(in.out.w) {
			return write(harmless{in.out})
		}
		return write(in.out.w)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// apiCommand gives a command the flags and the error wording that all share.
func apiCommand(cmd *cobra.Command, run func(context.Context, *invocation) error) *cobra.Command {
	server := cmd.Flags().String("server", defaultServer, "address of the API")
	key := cmd.Flags().String("key", "", "API key; WAYPOST_KEY keeps it out of the process list")
	wantJSON := cmd.Flags().Bool("json", false, "print the answer as JSON")
	cmd.Args = argumentsOf(cmd.Use)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		api, err := connect(*server, *key)
		if err != nil {
			return explain(err, *server, cmd.Flags())
		}
		err = run(cmd.Context(), &invocation{
			api: api, args: args, stdin: cmd.InOrStdin(), flags: cmd.Flags(), wantJSON: *wantJSON,
			out: &printer{w: cmd.OutOrStdout()}, notes: &printer{w: cmd.ErrOrStderr()},
		})
		return explain(err, api.Server, cmd.Flags())
	}
	return cmd
}

// argumentsOf checks arguments against a usage line such as "restore CODE [VERSION]".
func argumentsOf(use string) cobra.PositionalArgs {
	names := strings.Fields(use)[1:]
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return fmt.Errorf("too many arguments (quote any that holds a space); usage: %s", cmd.UseLine())
		}
		for i, name := range names {
			if !strings.HasPrefix(name, "[") && (i >= len(args) || strings.TrimSpace(args[i]) == "") {
				return fmt.Errorf("%s is missing; usage: %s", name, cmd.UseLine())
			}
		}
		return nil
	}
}

func connect(server, key string) (*client.Client, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	address, err := url.Parse(server)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("--server must be an address such as " + defaultServer)
	}
	key = strings.TrimSpace(key)
	if key == "" {
		return nil, errors.New("no API key: set WAYPOST_KEY or pass --key. `waypost serve` prints an admin key " +
			"on its first start, and `waypost keys recover` makes a new one")
	}
	if clean(key) != key {
		return nil, errors.New("the API key holds a line break or another control character: copy it again")
	}
	api := client.New(server, key)
	api.RetryFor = retryFor
	api.WaitFor = waitFor
	return api, nil
}

// explain rewords an error for a terminal. It returns a new error without control characters,
// because the server's messages may quote text that users wrote.
func explain(err error, server string, flags *pflag.FlagSet) error {
	if err == nil {
		return nil
	}
	message := rewordRefusal(flags, err)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		message = fmt.Sprintf("cannot reach Waypost at %s (%v): start it with `waypost serve`, or pass --server", server, failure.Err)
	} else if client.Status(err) == http.StatusUnauthorized && strings.Contains(message, "expired") {
		message += ". Put another in WAYPOST_KEY or --key"
	} else if client.Status(err) == http.StatusUnauthorized {
		message = fmt.Sprintf("%s does not accept this API key: it is mistyped, revoked or for another server. "+
			"Check WAYPOST_KEY or --key", server)
	}
	return errors.New(clean(message))
}
