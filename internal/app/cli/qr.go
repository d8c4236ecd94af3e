package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

func qrCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "qr CODE [FILE]", Short: "Save a link's QR code as a .png or .svg file (default: CODE.png)",
		Example: "  waypost qr menu menu.svg --color 003366 --level H",
	}
	style := addQRFlags(cmd)
	return linkCommand(cmd, func(ctx context.Context, in *invocation, t target) error {
		path := t.code + ".png"
		if len(in.args) > 1 {
			path = in.args[1]
		}
		format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
		if format != "png" && format != "svg" {
			return errors.New("FILE must end in .png or .svg")
		}
		options := append(t.with(style()...), client.Param("format", format))
		return in.saveQR(path, func(out io.Writer, header client.Option) error {
			return in.api.QR(ctx, t.code, out, append(options, header)...)
		})
	})
}

func qrZipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "qr-zip TAG [FILE]", Short: "Save the QR codes of a tag's links as a .zip file (default: qr-codes.zip)",
		Example: "  waypost qr-zip print print.zip --format svg",
	}
	style := addQRFlags(cmd)
	choice := passOn(cmd, map[string]string{
		"format": "png (the default) or svg", "domain": "only this short domain's links", "owner": "only this owner's links (admins only)",
	})
	return apiCommand(cmd, func(ctx context.Context, in *invocation) error {
		path := "qr-codes.zip"
		if len(in.args) > 1 {
			path = in.args[1]
		}
		if !strings.EqualFold(filepath.Ext(path), ".zip") {
			return errors.New("FILE must end in .zip")
		}
		options := append(style(), choice()...)
		return in.saveQR(path, func(out io.Writer, header client.Option) error {
			return in.api.TagQR(ctx, in.args[0], out, append(options, header)...)
		})
	})
}

func addQRFlags(cmd *cobra.Command) func() []client.Option {
	size := cmd.Flags().Int("size", 512, "in pixels")
	style := passOn(cmd, map[string]string{
		"color":      "the code's colour, as RRGGBB (default 000000)",
		"background": "the background's colour, as RRGGBB (default ffffff)",
		"margin":     "in modules, the code's squares (default 4)",
		"level":      "error correction, from least to most: L, M, Q or H (default M)",
	})
	return func() []client.Option { return append(style(), client.Param("size", strconv.Itoa(*size))) }
}

// saveQR saves a download and shows its warning. download must send its request with the option that it is given.
func (in *invocation) saveQR(path string, download func(io.Writer, client.Option) error) error {
	var header http.Header
	err := in.save(path, func(out io.Writer) error { return download(out, client.ResponseHeader(&header)) })
	if err != nil {
		return err
	}
	if warning := header.Get(api.WarningHeader); warning != "" {
		in.notes.linef("Warning: %s", warning)
	}
	return in.show(map[string]string{"file": path}, func() { in.out.linef("%s", path) })
}
