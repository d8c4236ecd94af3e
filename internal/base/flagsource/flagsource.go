// Package flagsource fills the flags that were not given from the environment, and then from a
// configuration file. It also holds the flag types that the standard ones lack.
package flagsource

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	configFlag      = "config"
	commandLineOnly = "command-line-only"
	maxConfigBytes  = 1 << 20
)

// Bind gives the root command --config, and makes every command fill its flags before it runs.
func Bind(root *cobra.Command) {
	file := root.PersistentFlags().String(configFlag, "", "TOML `file` whose keys are flags' names")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := fill(cmd.Flags(), fromEnvironment); err != nil {
			return err
		}
		if *file == "" {
			return nil
		}
		settings, err := readFile(*file, func(key string) bool { return isFlag(root, key) })
		if err != nil {
			return fmt.Errorf("%s: %w", *file, err)
		}
		return fill(cmd.Flags(), func(flag string) (string, []string) { return *file + ": " + flag, settings[flag] })
	}
}

// CommandLineOnly marks the flags defined so far, so that neither the environment nor the file sets them.
func CommandLineOnly(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) { _ = flags.SetAnnotation(flag.Name, commandLineOnly, []string{}) })
}

// Variable is the name of a flag in the environment.
func Variable(flag string) string {
	return "WAYPOST_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func fromEnvironment(flag string) (source string, values []string) {
	if value := os.Getenv(Variable(flag)); value != "" {
		values = []string{value}
	}
	return Variable(flag), values
}

// fill sets each flag that has no value yet from lookup, whose source names the value in errors.
func fill(flags *pflag.FlagSet, lookup func(flag string) (source string, values []string)) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		source, values := lookup(flag.Name)
		if flag.Changed || len(values) == 0 || flag.Annotations[commandLineOnly] != nil {
			return
		}
		if _, isList := flag.Value.(pflag.SliceValue); len(values) > 1 && !isList {
			err = errors.Join(err, fmt.Errorf("%s takes one value, not a list", source))
			return
		}
		for _, value := range values {
			if invalid := flag.Value.Set(value); invalid != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", source, invalid))
			}
		}
		flag.Changed = true
	})
	return err
}

// isFlag reports whether cmd or any subcommand has the flag. Accepting every command's flags lets the
// server and the client share one file.
func isFlag(cmd *cobra.Command, name string) bool {
	if name != configFlag && cmd.Flags().Lookup(name) != nil {
		return true
	}
	return slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return isFlag(sub, name) })
}

// ReadText reads a small file as editors save it: UTF-8, or UTF-16 with a byte order mark.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the path.
	}
	defer func() { _ = file.Close() }()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxConfigBytes+1))
	if len(text) > maxConfigBytes {
		return nil, errors.New("it is larger than the limit of 1 MiB")
	}
	return text, err
}

// DecodeTOML decodes into a value. An error gives the line's number but not its text, which could hold a password.
func DecodeTOML(decoder *toml.Decoder, into any) error {
	err := decoder.Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return fmt.Errorf("unknown key %q", strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf(`line %d is not valid TOML, such as name = "value": %w`, line, err)
	}
	return err
}

func readFile(path string, known func(string) bool) (map[string][]string, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return parse(string(text), known)
}

func parse(text string, known func(string) bool) (map[string][]string, error) {
	var table map[string]any
	if err := DecodeTOML(toml.NewDecoder(strings.NewReader(text)), &table); err != nil {
		return nil, err
	}
	settings := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		flag := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		if !known(flag) {
			return nil, fmt.Errorf("unknown key %q: keys are the flags' names, as in `waypost serve --help`", key)
		}
		if settings[flag] != nil {
			return nil, fmt.Errorf("%s is set twice", flag)
		}
		values, isList := table[key].([]any)
		if !isList {
			values = []any{table[key]}
		}
		for _, value := range values {
			switch value := value.(type) {
			case string, int64, bool:
				settings[flag] = append(settings[flag], fmt.Sprint(value))
			case float64:
				settings[flag] = append(settings[flag], strconv.FormatFloat(value, 'f', -1, 64))
			default:
				return nil, fmt.Errorf("%s must be text in quotes, a number, true or false", key)
			}
		}
	}
	return settings, nil
}
