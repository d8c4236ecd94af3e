package agent

import (
	"bytes"

	"github.com/valyala/fasthttp"
)

var (
	platformHeader    = []byte("Sec-Ch-Ua-Platform")
	mobileHeader      = []byte("Sec-Ch-Ua-Mobile")
	fetchModeHeader   = []byte("Sec-Fetch-Mode")
	fetchDestHeader   = []byte("Sec-Fetch-Dest")
	purposeHeaders    = [][]byte{[]byte("Sec-Purpose"), []byte("Purpose"), []byte("X-Purpose"), []byte("X-Moz")}
	automaticPurposes = [][]byte{[]byte("prefetch"), []byte("prerender"), []byte("preview")}
)

// Hints is what a request says of its client, besides the user agent. The zero value says nothing.
type Hints struct {
	header *fasthttp.RequestHeader
}

// HintsOf reads header only when a hint is needed, so the result is valid while the request lasts.
func HintsOf(header *fasthttp.RequestHeader) Hints { return Hints{header} }

// Embedded reports whether a browser says that it is loading part of a page, such as an image, and not opening the link.
func (h Hints) Embedded() bool {
	// Node's fetch sends a mode without a destination, so the mode alone says nothing about a page.
	return len(h.get(fetchDestHeader)) > 0 && len(h.get(fetchModeHeader)) > 0 && !h.navigates()
}

// refine corrects the class that the user agent alone gives.
func (h Hints) refine(class Class) Class {
	if class == bot {
		return bot
	}
	if class&(unrecognized|app) != 0 && h.navigates() {
		class = class&^(unrecognized|app) | person
	}
	if class&unrecognized != 0 {
		return bot
	}
	// When asked for a desktop site, Android's browsers claim to run on Linux.
	if system := class & osMask; system == 0 || system == linux {
		class = h.withPlatform(class)
	}
	if h.automatic() {
		// The device stays, since a browser uses the redirect that it prefetched.
		return class&^person | bot
	}
	return class
}

func (h Hints) withPlatform(class Class) Class {
	var system Class
	device := desktop
	switch string(bytes.Trim(h.get(platformHeader), `"`)) {
	case "Android":
		system, device = android, tablet
	case "Chrome OS", "Chromium OS":
		system = chromeOS
	case "Linux":
		system = linux
	case "macOS":
		system = macOS
	case "Windows":
		system = windows
	default:
		return class
	}
	if known := class & deviceMask; known != 0 && known != desktop {
		device = known
	} else if string(h.get(mobileHeader)) == "?1" {
		device = mobile
	}
	return class&^(osMask|deviceMask) | system | device
}

// automatic reports whether no person asked for this request, whatever its agent is.
func (h Hints) automatic() bool {
	if h.header != nil && h.header.IsHead() {
		return true
	}
	for _, name := range purposeHeaders {
		value := h.get(name)
		for _, purpose := range automaticPurposes {
			if len(value) >= len(purpose) && bytes.EqualFold(value[:len(purpose)], purpose) {
				return true
			}
		}
	}
	return false
}

func (h Hints) navigates() bool { return string(h.get(fetchModeHeader)) == "navigate" }

func (h Hints) get(name []byte) []byte {
	if h.header == nil {
		return nil
	}
	return h.header.PeekCanonical(name)
}
