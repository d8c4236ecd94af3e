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
	modules := make([]int, size) // The margin keeps module 0, which is light.
	for i := range scale * len(c) {
		modules[margin+i] = i / scale
	}
	return png.Encode(out, &picture{code: c, modules: modules})
}

var palette = color.Palette{color.White, color.Black}

// picture is an image.PalettedImage that holds no pixels.
type picture struct {
	code Code
	// modules gives the module of each pixel along a side.
	modules []int
}

func (p *picture) ColorModel() color.Model { return palette }
func (p *picture) Bounds() image.Rectangle { return image.Rect(0, 0, len(p.modules), len(p.modules)) }
func (p *picture) At(x, y int) color.Color { return palette[p.ColorIndexAt(x, y)] }

func (p *picture) ColorIndexAt(x, y int) uint8 {
	if p.code[p.modules[y]][p.modules[x]] {
		return 1
	}
	return 0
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
