package console

import (
	"bufio"
	"context"
	"strings"

	"waypost/console/internal/qrcode"
	"waypost/console/internal/rest"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
)

const pngType, svgType = "image/png", "image/svg+xml"

type qrInput struct {
	LinkParams
	Format string `query:"format" enum:"png,svg" doc:"png, unless Accept is image/svg+xml."`
	Size   int    `query:"size" minimum:"64" maximum:"4096" default:"512" doc:"In pixels."`
}

func (c *Console) qr(ctx context.Context, caller control.Key, in *qrInput) (*rest.Stream, error) {
	event, err := c.findCode(ctx, caller, in.LinkParams)
	if err != nil {
		return nil, err
	}
	if err := checkLive(event); err != nil {
		return nil, err
	}
	code, err := qrcode.New(c.codeOf(link.KeyOf(event.GetKey())).ShortURL + "?" + link.QRMark)
	if err != nil {
		return nil, err
	}
	contentType, draw := pngType, code.PNG
	if in.Format == "svg" || in.Format == "" && strings.HasPrefix(rest.Header(ctx, "Accept"), svgType) {
		contentType, draw = svgType, code.SVG
	}
	return c.api.Send(contentType, "", func(_ context.Context, out *bufio.Writer) error { return draw(out, in.Size) })
}
