package flagsource

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

type value[T any] struct {
	target *T
	kind   string
	text   string
	parse  func(string) (T, error)
}

func newValue[T any](target *T, kind, initial string, parse func(string) (T, error)) pflag.Value {
	v := &value[T]{target: target, kind: kind, parse: parse}
	if err := v.Set(initial); err != nil {
		panic(err) // Defaults are constants, so this is a programming error.
	}
	return v
}

func (v *value[T]) Type() string   { return v.kind }
func (v *value[T]) String() string { return v.text }

func (v *value[T]) Set(text string) error {
	parsed, err := v.parse(strings.TrimSpace(text))
	if err != nil {
		return err
	}
	*v.target = parsed
	v.text = text
	return nil
}

// Size is a number of bytes, such as 64MiB.
func Size(target *int64, initial string) pflag.Value {
	return newValue(target, "size", initial, func(text string) (int64, error) {
		bytes, err := humanize.ParseBytes(text)
		if err != nil || bytes > math.MaxInt64 {
			return 0, errors.New("write a size such as 64MiB or 2GB")
		}
		return int64(bytes), nil
	})
}

// Duration is Go's notation, or a number of days such as 90d.
func Duration(target *time.Duration, initial string) pflag.Value {
	return newValue(target, "duration", initial, func(text string) (time.Duration, error) {
		number, inDays := strings.CutSuffix(text, "d")
		if days, err := strconv.ParseUint(number, 10, 16); inDays && err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
		duration, err := time.ParseDuration(text)
		if err != nil {
			return 0, errors.New("write a duration such as 90d or 12h")
		}
		return duration, nil
	})
}

// Level is a log level.
func Level(target *slog.Level, initial string) pflag.Value {
	return newValue(target, "level", initial, func(text string) (level slog.Level, err error) {
		if err := level.UnmarshalText([]byte(text)); err != nil {
			return 0, errors.New("write debug, info, warn or error")
		}
		return level, nil
	})
}

var namedNetworks = map[string][]string{
	"loopback": {"127.0.0.0/8", "::1/128"},
	"private":  {"127.0.0.0/8", "::1/128", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"},
}

// Networks reads CIDR ranges, single addresses, and the words loopback and private.
func Networks(entries []string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for _, entry := range entries {
		entry = strings.ToLower(strings.TrimSpace(entry))
		if named, ok := namedNetworks[entry]; ok {
			for _, network := range named {
				networks = append(networks, netip.MustParsePrefix(network))
			}
		} else if address, err := netip.ParseAddr(entry); err == nil {
			networks = append(networks, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
		} else if network, err := netip.ParsePrefix(entry); err == nil {
			networks = append(networks, network.Masked())
		} else if entry != "" {
			return nil, fmt.Errorf("%q is not an address, a CIDR range, loopback or private", entry)
		}
	}
	return networks, nil
}
