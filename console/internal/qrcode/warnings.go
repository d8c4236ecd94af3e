package qrcode

import "fmt"

// Rules of thumb for phones' cameras. The standard asks for a margin of 4, but most scanners need less.
const (
	minContrast     = 3
	minMargin       = 2
	minModulePixels = 3
)

// Warnings gives a sentence for each reason why the code may not scan, in any format.
func (c Code) Warnings() []string {
	var warnings []string
	if contrast(c.style.Color, c.style.Background) < minContrast {
		warnings = append(warnings, "The colours have too little contrast: choose a darker code or a lighter background.")
	}
	if c.style.Color.luminance() > c.style.Background.luminance() {
		warnings = append(warnings, "Some scanners cannot read light on dark: swap the colours.")
	}
	if c.style.Margin < minMargin {
		warnings = append(warnings, fmt.Sprintf("The margin is too small: make it at least %d, or leave space around the picture.", minMargin))
	}
	return warnings
}

// PNGWarnings adds to Warnings what depends on a PNG's size.
func (c Code) PNGWarnings(size int) []string {
	warnings := c.Warnings()
	needed := minModulePixels * len(c.modules)
	if size < needed {
		warnings = append(warnings, fmt.Sprintf("The picture has too few pixels: make its size at least %d.", needed))
	}
	return warnings
}
