package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

// optionFlags are the flags of api.Options.
type optionFlags struct {
	given                               func(flag string) bool
	startsAt, fallback, password, rules string
	utm                                 []string
	maxClicks                           uint64
	confirm                             bool
}

func addOptionFlags(cmd *cobra.Command) *optionFlags {
	flags := cmd.Flags()
	o := &optionFlags{given: flags.Changed}
	flags.StringVar(&o.startsAt, "starts-at", "", "redirect only from then on; written as --expires-at")
	flags.StringVar(&o.fallback, "fallback-url", "", "where visitors go before the start, after the expiry and once it is used up")
	flags.StringArrayVar(&o.utm, "utm", nil, "a field such as source=newsletter; can be repeated")
	flags.StringVar(&o.password, "password", "", "ask visitors for this; - reads it from standard input")
	flags.Uint64Var(&o.maxClicks, "max-clicks", 0, "redirect only this many people")
	flags.BoolVar(&o.confirm, "confirm", false, "put a button before the redirect")
	flags.StringVar(&o.rules, "rules", "", "a JSON array of rules, or a file that holds one")
	return o
}

func (o *optionFlags) read(in *invocation) (options api.Options, err error) {
	errs := make([]error, 4)
	if o.given("starts-at") {
		options.StartsAt = new(time.Time)
		*options.StartsAt, errs[0] = parseTime("--starts-at", o.startsAt, time.Local)
	}
	if o.given("fallback-url") {
		options.FallbackURL = &o.fallback
	}
	if o.given("utm") {
		options.UTM, errs[1] = parseUTM(o.utm)
	}
	if o.given("password") {
		if options.Password = &o.password; o.password == "-" {
			line, _ := bufio.NewReader(in.stdin).ReadString('\n')
			o.password = strings.TrimRight(line, "\r\n")
		}
		if !utf8.ValidString(o.password) {
			errs[2] = errors.New("--password is not valid UTF-8")
		}
	}
	if o.given("max-clicks") {
		options.MaxClicks = &o.maxClicks
	}
	if o.given("confirm") {
		options.Confirm = &o.confirm
	}
	if o.given("rules") {
		options.Rules, errs[3] = parseRules(o.rules)
	}
	return options, errors.Join(errs...)
}

func parseUTM(pairs []string) (*api.UTM, error) {
	utm := new(api.UTM)
	fields := map[string]*string{"source": &utm.Source, "medium": &utm.Medium, "campaign": &utm.Campaign, "term": &utm.Term, "content": &utm.Content}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(strings.TrimPrefix(pair, "utm_"), "=")
		if fields[name] == nil || value == "" {
			return nil, fmt.Errorf("--utm takes source, medium, campaign, term or content, as in source=newsletter, not %q", pair)
		}
		*fields[name] = value
	}
	return utm, nil
}

func parseRules(text string) (rules []api.Rule, err error) {
	if strings.IndexAny(strings.TrimSpace(text), "[{") != 0 {
		data, err := flagsource.ReadText(text)
		if err != nil {
			return nil, fmt.Errorf("--rules %s: %w", text, err)
		}
		text = string(data)
	}
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") {
		text = "[" + text + "]"
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("--rules is not valid UTF-8")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&rules); err != nil || decoder.More() {
		return nil, fmt.Errorf(`--rules must be one JSON array, such as [{"country": "DE", "long_url": "https://example.org/de"}]: %w`,
			cmp.Or(err, errors.New("there is more after it")))
	}
	return rules, nil
}

// optionRows names and describes the options that a link uses.
func optionRows(link *api.Link) (rows [][2]string) {
	add := func(name string, value any) { rows = append(rows, [2]string{name, fmt.Sprint(value)}) }
	asJSON := func(value any) string {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // It came as JSON.
		return strings.TrimSpace(text.String())
	}
	if link.StartsAt != nil {
		add("Starts", localTime(*link.StartsAt))
	}
	if link.FallbackURL != nil {
		add("Fallback", *link.FallbackURL)
	}
	if link.UTM != (api.UTM{}) {
		add("UTM", asJSON(link.UTM))
	}
	if link.HasPassword {
		add("Password", "set")
	}
	if link.Confirm {
		add("Confirm", "yes")
	}
	if link.MaxClicks != nil {
		add("Max clicks", count(*link.MaxClicks))
	}
	for i, rule := range link.Rules {
		add(fmt.Sprint("Rule ", i+1), asJSON(rule))
	}
	return rows
}
