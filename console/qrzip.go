package console

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"waypost/console/internal/qrcode"
	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

const (
	zipType     = "application/zip"
	maxZipCodes = 1000
)

type tagQRInput struct {
	Tag string `path:"tag" doc:"The tag, in any letter case."`
	AmongParams
	Format string `query:"format" enum:"png,svg" default:"png" doc:"Of the pictures in the ZIP file."`
	QRParams
}

func (c *Console) tagQR(ctx context.Context, who access.Principal, in *tagQRInput) (*rest.Stream, error) {
	drawing, err := newQRDrawing(in.QRParams, in.Format == "svg")
	if err != nil {
		return nil, err
	}
	codes, err := c.service.TaggedCodes(ctx, who, in.Tag, in.AmongParams, maxZipCodes)
	if err != nil {
		return nil, err
	}
	// An owner who is deep in debt is refused here, while the answer can still say so.
	if err := c.api.Spend(ctx, qrEncodeTime); err != nil {
		return nil, err
	}
	// The longest URL makes the densest code, so what holds for it holds for all.
	longest := slices.MaxFunc(codes, func(a, b api.Code) int { return cmp.Compare(len(a.ShortURL), len(b.ShortURL)) })
	densest, err := drawing.encode(longest.ShortURL)
	if err != nil {
		return nil, problem.Invalid("tag", "%s is too long for a QR code at level %s", longest.ShortURL, in.Level)
	}
	drawing.warn(ctx, densest)
	return c.api.Send(zipType, "qr-codes.zip", func(ctx context.Context, out *bufio.Writer) error {
		return c.writeQRZip(ctx, out, drawing, codes)
	})
}

// writeQRZip pays for one picture at a time, so that the owner's other requests get their turns in between.
func (c *Console) writeQRZip(ctx context.Context, out io.Writer, drawing qrDrawing, codes []api.Code) error {
	extension, method := ".png", zip.Store // A PNG is compressed already.
	if drawing.asSVG {
		extension, method = ".svg", zip.Deflate
	}
	archive := zip.NewWriter(out)
	names := qrcode.FileNames{}
	now := time.Now()
	for _, target := range codes {
		if err := c.api.Spend(ctx, drawing.cost()); err != nil {
			return err
		}
		code, err := drawing.encode(target.ShortURL)
		if err != nil {
			return err
		}
		name := names.Next(target.Domain, target.Code) + extension
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: now})
		if err != nil {
			return err
		}
		if err := drawing.write(file, code); err != nil {
			return err
		}
	}
	return archive.Close()
}
