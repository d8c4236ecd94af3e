package agent

// Class is all that is kept of a request's client.
type Class uint16

const (
	person Class = 1 << 15
	bot    Class = 1 << 14
	// app marks a person's app that fetches the link by itself, not in a browser.
	app Class = 1 << 13
	// unrecognized is an agent that shows neither a bot nor a device. The hints decide which it is.
	unrecognized Class = 1 << 12

	// The device, the system and the browser take four bits each.
	fieldMask    = 15
	osShift      = 4
	browserShift = 8
	deviceMask   = fieldMask
	osMask       = fieldMask << osShift
)

const (
	desktop Class = iota + 1
	mobile
	tablet
	tv
)

const (
	android Class = (iota + 1) << osShift
	chromeOS
	iOS
	linux
	freeBSD
	openBSD
	macOS
	windows
)

const (
	androidBrowser Class = (iota + 1) << browserShift
	chrome
	edge
	firefox
	internetExplorer
	opera
	operaMini
	safari
	vivaldi
	silk
	samsung
	falkon
	nintendo
	yandex
	huawei
)

// These names are stored in the stats and in rules, so their spellings must not change.
var (
	deviceNames  = []string{"", "desktop", "mobile", "tablet", "tv"}
	osNames      = []string{"", "Android", "ChromeOS", "iOS", "Linux", "FreeBSD", "OpenBSD", "MacOS", "Windows"}
	browserNames = []string{
		"", "Android Browser", "Chrome", "Edge", "Firefox", "IE", "Opera", "Opera Mini", "Safari", "Vivaldi",
		"Amazon Silk", "Samsung Browser", "Falkon", "Nintendo Browser", "Yandex Browser", "Huawei Browser",
	}
)

// IsBot reports whether no person made the request. A browser's prefetch is a bot's request that has a device.
func (c Class) IsBot() bool { return c&bot != 0 }

// InBrowser reports whether the client is a person's browser, and so neither a bot nor an app's HTTP library.
func (c Class) InBrowser() bool { return c&(person|app) == person }

// Device is desktop, mobile, tablet, tv or empty.
func (c Class) Device() string { return deviceNames[c&deviceMask] }

// DeviceOnly forgets the browser and the operating system.
func (c Class) DeviceOnly() Class { return c & (person | deviceMask) }

// OS is the operating system's name, or empty.
func (c Class) OS() string { return osNames[c>>osShift&fieldMask] }

// Browser is the browser's name, or empty.
func (c Class) Browser() string { return browserNames[c>>browserShift&fieldMask] }
