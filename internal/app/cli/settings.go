package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

// settingFlags are the flags of api.Settings, which shorten and edit share.
type settingFlags struct{ *pflag.FlagSet }

func addSettingFlags(cmd *cobra.Command) settingFlags {
	flags := cmd.Flags()
	for _, setting := range api.Settings {
		if setting.Flag == "" {
			continue
		}
		name, help, value := setting.Flag, setting.Help, setting.Default
		if value == nil {
			value = setting.Zero()
		}
		switch value := value.(type) {
		case bool:
			flags.Bool(name, value, help)
		case int64:
			flags.Int64(name, value, help)
		case uint32:
			flags.Uint32(name, value, help)
		case uint64:
			flags.Uint64(name, value, help)
		case []string:
			flags.StringSlice(name, value, help)
		case api.UTM, api.Card:
			flags.StringArray(name, nil, help)
		default:
			flags.String(name, "", help)
		}
	}
	return settingFlags{flags}
}

// readInto puts the settings whose flags were given into an *api.NewLink or *api.Edit.
func (f settingFlags) readInto(request any, stdin io.Reader) error {
	for _, setting := range api.Settings {
		if !f.Changed(setting.Flag) {
			continue
		}
		value, err := f.valueOf(setting, stdin)
		if err != nil {
			return err
		}
		setting.Set(request, value)
	}
	return nil
}

func (f settingFlags) valueOf(setting api.Setting, stdin io.Reader) (any, error) {
	name, flag := setting.Flag, f.Lookup(setting.Flag).Value
	if name == "password" {
		return readPassword(flag.String(), stdin)
	}
	texts := []string{flag.String()}
	if list, isList := flag.(pflag.SliceValue); isList {
		texts = append([]string{}, list.GetSlice()...) // Not nil, so that an empty list is sent.
	}
	if err := checkUTF8(texts...); err != nil {
		return nil, err
	}
	switch setting.Zero().(type) {
	case bool:
		return f.GetBool(name)
	case int64:
		return f.GetInt64(name)
	case uint32:
		return f.GetUint32(name)
	case uint64:
		return f.GetUint64(name)
	case string:
		return texts[0], nil
	case []string:
		return texts, nil
	case time.Time:
		return parseTime("--"+name, texts[0], time.Local)
	case api.UTM:
		return changedUTM(api.UTM{}, texts)
	case api.Card:
		return changedCard(api.Card{}, texts)
	case []api.Rule:
		return parseRules(texts[0])
	}
	return nil, fmt.Errorf("the type of --%s: %w", name, errors.ErrUnsupported)
}

// checkUTF8 refuses invalid bytes, which JSON encoding would silently replace.
func checkUTF8(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("%q is not valid UTF-8", clip(text, 60))
		}
	}
	return nil
}

func readPassword(given string, stdin io.Reader) (string, error) {
	if given == "-" {
		line, _ := bufio.NewReader(stdin).ReadString('\n')
		given = strings.TrimRight(line, "\r\n")
	}
	if !utf8.ValidString(given) {
		return "", errors.New("--password is not valid UTF-8") // checkUTF8 would print it.
	}
	return given, nil
}

func parseTime(flag, text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02 15:04", "2006-01-02T15:04", time.DateTime} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New(flag + " must look like 2030-01-31, '2030-01-31 18:00' or 2030-01-31T18:00:00Z")
}

func changedUTM(utm api.UTM, pairs []string) (api.UTM, error) {
	fields := map[string]*string{"source": &utm.Source, "medium": &utm.Medium, "campaign": &utm.Campaign, "term": &utm.Term, "content": &utm.Content}
	err := setPairs(fields, "utm_", pairs, "--utm takes source, medium, campaign, term or content, as in source=newsletter")
	return utm, err
}

func changedCard(card api.Card, pairs []string) (api.Card, error) {
	fields := map[string]*string{"title": &card.Title, "description": &card.Description, "image_url": &card.ImageURL}
	err := setPairs(fields, "", pairs, "--card takes title, description or image_url, as in title=Menu")
	return card, err
}

// setPairs applies pairs such as source=newsletter, whose names may have the prefix. An empty value removes its field.
func setPairs(fields map[string]*string, prefix string, pairs []string, usage string) error {
	for _, pair := range pairs {
		name, value, isPair := strings.Cut(strings.TrimPrefix(pair, prefix), "=")
		if fields[name] == nil || !isPair {
			return fmt.Errorf("%s, not %q", usage, pair)
		}
		*fields[name] = value
	}
	return nil
}

// parseRules reads a JSON array, a single rule, or the file that holds either.
func parseRules(text string) (rules []api.Rule, err error) {
	if strings.IndexAny(strings.TrimSpace(text), "[{") != 0 {
		data, err := flagsource.ReadText(text)
		if err != nil {
			return nil, fmt.Errorf("--rules %s: %w", text, err)
		}
		text = string(data)
	}
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "{") {
		text = "[" + text + "]"
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("--rules is not valid UTF-8")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&rules)
	if err != nil || decoder.More() {
		return nil, fmt.Errorf(`--rules must be one JSON array, such as [{"country": "DE", "long_url": "https://example.org/de"}]: %w`,
			cmp.Or(err, errors.New("there is more after it")))
	}
	return rules, nil
}
