package console

import (
	"bufio"
	"context"
	"io"
	"strings"
	"time"

	"waypost/console/internal/qrcode"
	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
)

const pngType, svgType = "image/png", "image/svg+xml"

// The processor time that a QR code takes, roughly.
const (
	qrEncodeTime = time.Millisecond
	qrPixelTime  = 5 * time.Nanosecond
)

type qrInput struct {
	LinkParams
	Format string `query:"format" enum:"png,svg" doc:"png, unless Accept is image/svg+xml."`
	QRParams
}

// drawsQR is gives for a route whose answer can have a warning.
func drawsQR(r rest.Route, types ...string) rest.Route {
	r.Headers = map[string]string{api.WarningHeader: "Why a code may not scan. It is left out if there is no such reason."}
	return gives(r, types...)
}

func (c *Console) qr(ctx context.Context, who access.Principal, in *qrInput) (*rest.Stream, error) {
	asSVG := in.Format == "svg" || in.Format == "" && strings.HasPrefix(rest.Header(ctx, "Accept"), svgType)
	drawing, err := newQRDrawing(in.QRParams, asSVG)
	if err != nil {
		return nil, err
	}
	target, err := c.service.LiveCode(ctx, who, in.LinkParams)
	if err != nil {
		return nil, err
	}
	if err := c.api.Spend(ctx, drawing.cost()); err != nil {
		return nil, err
	}
	code, err := drawing.encode(target.ShortURL)
	if err != nil { // Any text can be encoded, unless it is too long.
		return nil, problem.Invalid("code", "this short URL is too long for a QR code at level %s", in.Level)
	}
	drawing.warn(ctx, code)
	contentType := pngType
	if asSVG {
		contentType = svgType
	}
	return c.api.Send(contentType, "", func(_ context.Context, out *bufio.Writer) error { return drawing.write(out, code) })
}

// qrDrawing is how one request wants its codes drawn.
type qrDrawing struct {
	style qrcode.Style
	size  int
	asSVG bool
}

func newQRDrawing(params QRParams, asSVG bool) (qrDrawing, error) {
	color, ok := qrcode.ParseColor(params.Color)
	if !ok {
		return qrDrawing{}, problem.Invalid("color", "color must be six hexadecimal digits, such as 003366")
	}
	background, ok := qrcode.ParseColor(params.Background)
	if !ok {
		return qrDrawing{}, problem.Invalid("background", "background must be six hexadecimal digits, such as ffffff")
	}
	style := qrcode.Style{Color: color, Background: background, Margin: params.Margin, Level: params.Level}
	return qrDrawing{style: style, size: params.Size, asSVG: asSVG}, nil
}

// cost is the processor time of one code.
func (d qrDrawing) cost() time.Duration {
	if d.asSVG {
		return qrEncodeTime
	}
	return qrEncodeTime + time.Duration(d.size*d.size)*qrPixelTime
}

func (d qrDrawing) encode(shortURL string) (qrcode.Code, error) {
	return qrcode.New(shortURL+"?"+link.QRMark, d.style)
}

// warn says in the answer's header if the code may not scan.
func (d qrDrawing) warn(ctx context.Context, code qrcode.Code) {
	warnings := code.PNGWarnings(d.size)
	if d.asSVG {
		warnings = code.Warnings()
	}
	if len(warnings) > 0 {
		rest.SetHeader(ctx, api.WarningHeader, "This may not scan. "+strings.Join(warnings, " "))
	}
}

func (d qrDrawing) write(out io.Writer, code qrcode.Code) error {
	if d.asSVG {
		return code.SVG(out, d.size)
	}
	return code.PNG(out, d.size)
}
