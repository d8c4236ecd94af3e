package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

// settingsFlags are the flags that shorten and edit share.
type settingsFlags struct {
	given                func(flag string) bool
	title, expiresAt     string
	tags                 []string
	ttlDays              int64
	forwardQuery         bool
	status, cacheSeconds uint32
	options              *optionFlags
}

func addSettingsFlags(cmd *cobra.Command) *settingsFlags {
	flags := cmd.Flags()
	s := &settingsFlags{given: flags.Changed, options: addOptionFlags(cmd)}
	flags.StringVar(&s.title, "title", "", "a title, for lists and search")
	flags.StringSliceVar(&s.tags, "tag", nil, "tags; repeat the flag or separate them with commas")
	flags.Int64Var(&s.ttlDays, "ttl-days", 0, "expire this many days from now")
	flags.StringVar(&s.expiresAt, "expires-at", "", "expire then: RFC 3339, or a local 2030-01-31 or '2030-01-31 18:00'")
	flags.BoolVar(&s.forwardQuery, "forward-query", true, "pass a visit's query on to the destination")
	flags.Uint32Var(&s.status, "redirect-status", 302, "301, 302, 307 or 308")
	flags.Uint32Var(&s.cacheSeconds, "cache-ttl-seconds", 0, "let browsers and CDNs keep the redirect this long; those clicks are not seen")
	return s
}

// read returns the settings that were given. It checks the request's other
// texts with its own, since JSON would silently replace their invalid bytes.
func (s *settingsFlags) read(in *invocation, otherTexts ...string) (edit api.Edit, err error) {
	if edit.Options, err = s.options.read(in); err != nil {
		return edit, err
	}
	for _, text := range slices.Concat(otherTexts, s.tags, s.options.utm, []string{s.title, s.options.fallback}) {
		if !utf8.ValidString(text) {
			return edit, fmt.Errorf("%q is not valid UTF-8", clip(text, 60))
		}
	}
	if s.given("title") {
		edit.Title = &s.title
	}
	if s.given("tag") {
		edit.Tags = append([]string{}, s.tags...)
	}
	if s.given("ttl-days") {
		edit.TTLDays = &s.ttlDays
	}
	if s.given("forward-query") {
		edit.ForwardQuery = &s.forwardQuery
	}
	if s.given("redirect-status") {
		edit.RedirectStatus = &s.status
	}
	if s.given("cache-ttl-seconds") {
		edit.CacheTTLSeconds = &s.cacheSeconds
	}
	if s.given("expires-at") {
		expiry, err := parseTime("--expires-at", s.expiresAt, time.Local)
		if err != nil {
			return edit, err
		}
		edit.ExpiresAt = &expiry
	}
	return edit, nil
}

func parseTime(flag, text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02 15:04", "2006-01-02T15:04", time.DateTime} {
		if expiry, err := time.ParseInLocation(layout, text, zone); err == nil {
			return expiry, nil
		}
	}
	return time.Time{}, errors.New(flag + " must look like 2030-01-31, '2030-01-31 18:00' or 2030-01-31T18:00:00Z")
}

func addIfVersionFlag(cmd *cobra.Command) func() []client.Option {
	version := cmd.Flags().Uint64("if-version", 0, "only while the link is at this version")
	return func() []client.Option {
		if !cmd.Flags().Changed("if-version") {
			return nil
		}
		return []client.Option{client.IfMatch(*version)}
	}
}

// clearable maps what --clear takes to the API's field and the flags that set it.
var clearable = map[string]struct {
	field string
	setBy []string
}{
	"title":      {"title", []string{"title"}},
	"tags":       {"tags", []string{"tag"}},
	"expiry":     {"expires_at", []string{"expires-at", "ttl-days"}},
	"start":      {"starts_at", []string{"starts-at"}},
	"fallback":   {"fallback_url", []string{"fallback-url"}},
	"utm":        {"utm", []string{"utm"}},
	"password":   {"password", []string{"password"}},
	"max-clicks": {"max_clicks", []string{"max-clicks"}},
	"rules":      {"rules", []string{"rules"}},
}

func editCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "edit CODE", Short: "Change a link",
		Example: "  waypost edit menu --url https://example.org/winter.pdf --clear expiry",
	}
	names := strings.Join(slices.Sorted(maps.Keys(clearable)), ", ")
	destination := cmd.Flags().String("url", "", "the new destination")
	cleared := cmd.Flags().StringSlice("clear", nil, "remove any of "+names)
	settings := addSettingsFlags(cmd)
	precondition := addIfVersionFlag(cmd)
	// A stray WAYPOST_URL, or a default meant for new links, must not rewrite one.
	flagsource.CommandLineOnly(cmd.Flags())
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		edit, err := settings.read(in, *destination)
		if err != nil {
			return err
		}
		if settings.given("url") {
			edit.LongURL = destination
		}
		for _, name := range *cleared {
			setting, known := clearable[name]
			if !known {
				return fmt.Errorf("--clear takes %s, not %q", names, name)
			}
			if slices.ContainsFunc(setting.setBy, settings.given) {
				return fmt.Errorf("--clear %s contradicts --%s", name, strings.Join(setting.setBy, " or --"))
			}
			edit.Clear = append(edit.Clear, setting.field)
		}
		if reflect.ValueOf(edit).IsZero() {
			return errors.New("nothing to change: pass --url, --title or another flag that `waypost edit --help` lists")
		}
		link, err := in.api.Edit(ctx, t.code, edit, t.with(precondition()...)...)
		if err != nil {
			return err
		}
		return in.showLink(link)
	})
}
