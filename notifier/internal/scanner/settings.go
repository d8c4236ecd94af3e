package scanner

import (
	"errors"
	"net/url"
	"strings"
	"time"
)

// Settings are the operator's choices. Without WebRiskKey and HookURL, nothing is scanned.
type Settings struct {
	WebRiskKey, WebRiskURL string
	HookURL, HookToken     string
	// Rate is the most calls a second to each service.
	Rate float64
	// Since leaves out earlier changes when scanning begins with the links that exist.
	Since time.Time
}

// Check names a flag that cannot work. It repeats no value, since each can hold a secret.
func (s Settings) Check() error {
	switch {
	case s.HookToken != "" && s.HookURL == "":
		return errors.New("--scan-hook-token needs --scan-hook")
	case s.WebRiskKey == "" && s.HookURL == "":
		return nil
	case !(s.Rate >= 0.01):
		return errors.New("--scan-rate must be at least 0.01")
	case strings.ContainsFunc(s.WebRiskKey+s.HookToken, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("--web-risk-key and --scan-hook-token must be ASCII without spaces, since they are sent in a header")
	case s.HookURL != "" && !isWebURL(s.HookURL):
		return errors.New("--scan-hook must begin with http:// or https:// and a host")
	case s.WebRiskKey != "" && (!isWebURL(s.WebRiskURL) || strings.ContainsAny(s.WebRiskURL, "?#")):
		return errors.New("--web-risk-url must begin with http:// or https:// and a host, and have no query")
	}
	return nil
}

func isWebURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != ""
}

func (s Settings) services() (on []service) {
	if s.WebRiskKey != "" {
		on = append(on, webRisk{address: strings.TrimRight(s.WebRiskURL, "/"), key: s.WebRiskKey})
	}
	if s.HookURL != "" {
		on = append(on, hook{address: s.HookURL, token: s.HookToken})
	}
	return on
}
