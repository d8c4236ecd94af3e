// Package qrcode draws QR codes as PNG and SVG.
package qrcode

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"strings"

	"github.com/boombuler/barcode/qr"
)

// quietZone is the margin, in modules, that the standard asks for.
const quietZone = 4

// Code is a square of modules, true for dark, with its margin.
type Code [][]bool

// New encodes a text so that it survives the loss of 15% of the code.
func New(text string) (Code, error) {
	encoded, err := qr.Encode(text, qr.M, qr.Auto)
	if err != nil {
		return nil, fmt.Errorf("encode a QR code: %w", err)
	}
	side := encoded.Bounds().Dx()
	code := make(Code, side+2*quietZone)
	for y := range code {
		code[y] = make([]bool, len(code))
	}
	for i := range side * side {
		red, _, _, _ := encoded.At(i%side, i/side).RGBA()
		code[i/side+quietZone][i%side+quietZone] = red == 0
	}
	return code, nil
}

// PNG gives each module whole pixels, and widens the margin to make up the size.
func (c Code) PNG(out io.Writer, size int) error {
	size = max(size, len(c))
	scale := size / len(c)
	margin := (size - scale*len(c)) / 2
	picture := image.NewPaletted(image.Rect(0, 0, size, size), color.Palette{color.White, color.Black})
	for y := range scale * len(c) {
		for x := range scale * len(c) {
			if c[y/scale][x/scale] {
				picture.SetColorIndex(margin+x, margin+y, 1)
			}
		}
	}
	return png.Encode(out, picture)
}

// SVG draws each run of dark modules as one rectangle of a path.
func (c Code) SVG(out io.Writer, size int) error {
	var path strings.Builder
	for y, row := range c {
		run := 0
		for x, dark := range row { // The margin ends the last run.
			if dark {
				run++
			} else if run > 0 {
				fmt.Fprintf(&path, "M%d %dh%dv1h-%[3]dz", x-run, y, run)
				run = 0
			}
		}
	}
	_, err := fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[1]d" viewBox="0 0 %[2]d %[2]d" shape-rendering="crispEdges">`+
		`<rect width="%[2]d" height="%[2]d" fill="#fff"/><path d="%[3]s"/></svg>`+"\n", size, len(c), path.String())
	return err
}
