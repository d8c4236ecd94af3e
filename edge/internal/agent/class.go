package agent

import (
	"slices"

	"github.com/medama-io/go-useragent"
	"github.com/medama-io/go-useragent/agents"
)

// Class is all that is kept of a user agent. The zero value means "not classified yet".
type Class uint16

const (
	person Class = 1 << 15
	// Bot is the class of every client that is not a person.
	Bot Class = 1 << 14

	fieldMask    = 15
	osShift      = 4
	browserShift = 8
)

// A Class stores an index into each list in four bits. So a list holds at most 16 values, of which
// the first stands for any that is not listed.
var (
	devices     = []agents.Device{"", agents.DeviceDesktop, agents.DeviceMobile, agents.DeviceTablet, agents.DeviceTV}
	deviceNames = []string{"", "desktop", "mobile", "tablet", "tv"}
	systems     = []agents.OS{
		"", agents.OSAndroid, agents.OSChromeOS, agents.OSIOS, agents.OSLinux, agents.OSFreeBSD, agents.OSOpenBSD,
		agents.OSMacOS, agents.OSWindows,
	}
	browsers = []agents.Browser{
		"", agents.BrowserAndroid, agents.BrowserChrome, agents.BrowserEdge, agents.BrowserFirefox, agents.BrowserIE,
		agents.BrowserOpera, agents.BrowserOperaMini, agents.BrowserSafari, agents.BrowserVivaldi, agents.BrowserSilk,
		agents.BrowserSamsung, agents.BrowserFalkon, agents.BrowserNintendo, agents.BrowserYandex, agents.BrowserHuawei,
	}
)

func classOf(parsed useragent.UserAgent) Class {
	if parsed.IsBot() {
		return Bot
	}
	return person | field(devices, parsed.Device()) |
		field(systems, parsed.OS())<<osShift | field(browsers, parsed.Browser())<<browserShift
}

func field[T comparable](values []T, value T) Class {
	return Class(max(slices.Index(values, value), 0))
}

// Device is desktop, mobile, tablet, tv or empty.
func (c Class) Device() string { return deviceNames[c&fieldMask] }

// DeviceOnly forgets the browser and the operating system.
func (c Class) DeviceOnly() Class { return c & (person | fieldMask) }

// OS is the operating system's name, or empty.
func (c Class) OS() string { return string(systems[c>>osShift&fieldMask]) }

// Browser is the browser's name, or empty.
func (c Class) Browser() string { return string(browsers[c>>browserShift&fieldMask]) }
