package qrcode

import (
	"encoding/hex"
	"image/color"
	"math"
	"strings"
)

// Color is red, green and blue in sRGB.
type Color [3]byte

var (
	black = Color{}
	white = Color{0xff, 0xff, 0xff}
)

// ParseColor reads RRGGBB, with or without a # before it.
func ParseColor(text string) (c Color, ok bool) {
	channels, err := hex.DecodeString(strings.TrimPrefix(text, "#"))
	if err != nil || len(channels) != len(c) {
		return c, false
	}
	return Color(channels), true
}

func (c Color) rgba() color.RGBA { return color.RGBA{R: c[0], G: c[1], B: c[2], A: 0xff} }

func (c Color) css() string {
	if c == white { // Keeps a plain code's file the same in every release.
		return "#fff"
	}
	return "#" + hex.EncodeToString(c[:])
}

// luminance is WCAG's relative luminance, from 0 for black to 1 for white.
func (c Color) luminance() float64 {
	linear := func(channel byte) float64 {
		value := float64(channel) / 0xff
		if value <= 0.04045 {
			return value / 12.92
		}
		return math.Pow((value+0.055)/1.055, 2.4)
	}
	return 0.2126*linear(c[0]) + 0.7152*linear(c[1]) + 0.0722*linear(c[2])
}

// contrast is WCAG's contrast ratio, from 1 to 21.
func contrast(a, b Color) float64 {
	lighter := max(a.luminance(), b.luminance())
	darker := min(a.luminance(), b.luminance())
	return (lighter + 0.05) / (darker + 0.05)
}
