// Package qrcode draws QR codes as PNG and SVG. It also says when one may not scan, and names their files.
package qrcode

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"
	"strings"

	"github.com/boombuler/barcode/qr"
)

var levels = map[string]qr.ErrorCorrectionLevel{"L": qr.L, "M": qr.M, "Q": qr.Q, "H": qr.H}

// Style is how a code is drawn.
type Style struct {
	Color, Background Color
	// Margin is in modules.
	Margin int
	// Level is that of error correction: L, M, Q or H.
	Level string
}

// Code is an encoded text, ready to draw.
type Code struct {
	style Style
	// modules is a square that includes the margin. False is the background.
	modules [][]bool
}

// New encodes a text. It fails if the text is too long for the style's level.
func New(text string, style Style) (Code, error) {
	encoded, err := qr.Encode(text, levels[style.Level], qr.Auto)
	if err != nil {
		return Code{}, fmt.Errorf("encode a QR code: %w", err)
	}
	side := encoded.Bounds().Dx()
	modules := make([][]bool, side+2*style.Margin)
	for y := range modules {
		modules[y] = make([]bool, len(modules))
	}
	for i := range side * side {
		red, _, _, _ := encoded.At(i%side, i/side).RGBA()
		modules[i/side+style.Margin][i%side+style.Margin] = red == 0
	}
	return Code{style: style, modules: modules}, nil
}

// PNG gives each module whole pixels, and widens the margin to make up the size.
func (c Code) PNG(out io.Writer, size int) error {
	side := len(c.modules)
	size = max(size, side)
	scale := size / side
	padding := (size - scale*side) / 2
	moduleAt := slices.Repeat([]int{noModule}, size)
	for i := range scale * side {
		moduleAt[padding+i] = i / scale
	}
	palette := color.Palette{c.style.Background.rgba(), c.style.Color.rgba()}
	return png.Encode(out, &picture{modules: c.modules, moduleAt: moduleAt, palette: palette})
}

// noModule marks the pixels that only make up the size.
const noModule = -1

// picture is an image.PalettedImage that holds no pixels.
type picture struct {
	modules [][]bool
	// moduleAt gives the module of each pixel along a side.
	moduleAt []int
	palette  color.Palette
}

func (p *picture) ColorModel() color.Model { return p.palette }
func (p *picture) Bounds() image.Rectangle { return image.Rect(0, 0, len(p.moduleAt), len(p.moduleAt)) }
func (p *picture) At(x, y int) color.Color { return p.palette[p.ColorIndexAt(x, y)] }

func (p *picture) ColorIndexAt(x, y int) uint8 {
	row, column := p.moduleAt[y], p.moduleAt[x]
	if row != noModule && column != noModule && p.modules[row][column] {
		return 1
	}
	return 0
}

// SVG draws each run of modules as one rectangle of a path.
func (c Code) SVG(out io.Writer, size int) error {
	var path strings.Builder
	for y, row := range c.modules {
		run := 0
		for x := range len(row) + 1 { // One step past the row, to end a run that no margin follows.
			if x < len(row) && row[x] {
				run++
			} else if run > 0 {
				fmt.Fprintf(&path, "M%d %dh%dv1h-%[3]dz", x-run, y, run)
				run = 0
			}
		}
	}
	fill := ""
	if c.style.Color != black { // SVG's default.
		fill = fmt.Sprintf(` fill="%s"`, c.style.Color.css())
	}
	_, err := fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[1]d" viewBox="0 0 %[2]d %[2]d" shape-rendering="crispEdges">`+
		`<rect width="%[2]d" height="%[2]d" fill="%[3]s"/><path%[4]s d="%[5]s"/></svg>`+"\n",
		size, len(c.modules), c.style.Background.css(), fill, path.String())
	return err
}
