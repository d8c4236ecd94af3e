package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/makiuchi-d/gozxing"
	"github.com/makiuchi-d/gozxing/qrcode"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/testkit"
)

func scan(t *testing.T, picture image.Image) *gozxing.Result {
	t.Helper()
	bitmap, err := gozxing.NewBinaryBitmapFromImage(picture)
	check(t, err)
	decoded, err := qrcode.NewQRCodeReader().Decode(bitmap, map[gozxing.DecodeHintType]any{gozxing.DecodeHintType_PURE_BARCODE: true})
	check(t, err)
	return decoded
}

// pictureIn reads a PNG or an SVG file.
func pictureIn(t *testing.T, file []byte) image.Image {
	t.Helper()
	if bytes.HasPrefix(file, []byte("<svg")) {
		return rasterize(t, string(file))
	}
	picture, err := png.Decode(bytes.NewReader(file))
	check(t, err)
	return picture
}

// rasterize draws the rectangles of an SVG code's path, 8 pixels to a module.
func rasterize(t *testing.T, svg string) image.Image {
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		check(t, err)
		return 8 * n
	}
	side := number(regexp.MustCompile(`viewBox="0 0 (\d+)`).FindStringSubmatch(svg)[1])
	picture := image.NewPaletted(image.Rect(0, 0, side, side), color.Palette{color.White, color.Black})
	for _, run := range regexp.MustCompile(`M(\d+) (\d+)h(\d+)v1h-\d+z`).FindAllStringSubmatch(svg, -1) {
		for i := range 8 * number(run[3]) {
			picture.SetColorIndex(number(run[1])+i/8, number(run[2])+i%8, 1)
		}
	}
	return picture
}

func TestQRCodesDecodeAndCountApart(t *testing.T) {
	u := begin(t)
	link := u.create(api.NewLink{LongURL: somewhere, Alias: unique("menü")})
	var asPNG, asSVG bytes.Buffer
	check(t, u.QR(t.Context(), link.Code, &asPNG, client.Param("size", "300")))
	check(t, u.QR(t.Context(), link.Code, &asSVG, client.Param("format", "svg")))
	picture, err := png.Decode(&asPNG)
	check(t, err)
	equal(t, "size", picture.Bounds().Dx(), 300)
	for _, picture := range []image.Image{picture, rasterize(t, asSVG.String())} {
		decoded := scan(t, picture)
		equal(t, "the code's text", decoded.GetText(), link.ShortURL+"?qr=1")
		u.leadsTo(strings.TrimPrefix(decoded.GetText(), baseURL), somewhere)
	}
	u.visitGets(link.Code, http.StatusFound)
	equal(t, "triggers", shares(u.awaitClicks(link.Code, 3, 0), "trigger"), map[string]uint64{"qr": 2, "link": 1})
}

// qrOptions turns "margin=0 level=H" into options.
func qrOptions(text string) (options []client.Option) {
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		options = append(options, client.Param(name, value))
	}
	return options
}

func (u *user) drawQR(code, options string) (file []byte, warning string) {
	u.t.Helper()
	var out bytes.Buffer
	var header http.Header
	check(u.t, u.QR(u.t.Context(), code, &out, append(qrOptions(options), client.ResponseHeader(&header))...))
	return out.Bytes(), header.Get(api.WarningHeader)
}

func TestStyledQRCodesDecode(t *testing.T) {
	u := begin(t)
	link := u.create(api.NewLink{LongURL: somewhere})
	for _, format := range []string{"png", "svg"} {
		for level, margin := range map[string]int{"L": 0, "M": 1, "Q": 4, "H": 32} {
			file, _ := u.drawQR(link.Code, fmt.Sprintf("format=%s level=%s margin=%d color=003366 background=#FFEECC", format, level, margin))
			decoded := scan(t, pictureIn(t, file))
			equal(t, "the code's text", decoded.GetText(), link.ShortURL+"?qr=1")
			equal(t, "level", decoded.GetResultMetadata()[gozxing.ResultMetadataType_ERROR_CORRECTION_LEVEL], any(level))
			if format == "svg" { // The path begins at the top of the first finder pattern.
				contains(t, string(file), `fill="#ffeecc"/>`, fmt.Sprintf(`<path fill="#003366" d="M%d %[1]dh7`, margin))
			}
		}
	}

	// 509 is prime, so pixels are left over. They are background, though module 0 is not.
	file, _ := u.drawQR(link.Code, "size=509 margin=0 color=003366 background=ffeecc")
	picture := pictureIn(t, file)
	equal(t, "the last pixel of the finder's row", picture.At(508, 20), color.Color(color.RGBA{0xff, 0xee, 0xcc, 0xff}))
	equal(t, "the palette", picture.ColorModel().(color.Palette)[1], color.Color(color.RGBA{0x00, 0x33, 0x66, 0xff}))

	plain, _ := u.drawQR(link.Code, "format=svg")
	contains(t, string(plain), `fill="#fff"/><path d="M4 4h7`)
}

func TestQRCodesThatMayNotScanAreDrawnWithAWarning(t *testing.T) {
	u := begin(t)
	code := u.shorten(somewhere)
	for options, want := range map[string]string{
		"color=cccccc": "contrast", "color=ffffff background=000000": "light on dark", "format=svg margin=0": "margin", "size=64": "too few pixels",
	} {
		_, warning := u.drawQR(code, options)
		contains(t, warning, "may not scan", want)
	}
	for _, options := range []string{"", "format=svg size=64", "color=003366 margin=2 level=H"} {
		_, warning := u.drawQR(code, options)
		equal(t, "the warning for "+options, warning, "")
	}
	for _, option := range []string{"color=red", "color=fff", `background="/><a>`, "margin=-1", "margin=33", "level=X"} {
		field, _, _ := strings.Cut(option, "=")
		refused(t, u.QR(t.Context(), code, io.Discard, qrOptions(option)...), http.StatusUnprocessableEntity, field, "")
	}
}

// zippedQRCodes polls, since a list can lag, until a tag's ZIP file has a number of pictures.
func (u *user) zippedQRCodes(tag, options string, count int) (archive *zip.Reader, warning string) {
	u.t.Helper()
	var header http.Header
	testkit.Eventually(u.t, func() error {
		var out bytes.Buffer
		err := u.TagQR(u.t.Context(), tag, &out, append(qrOptions(options), client.ResponseHeader(&header))...)
		if err != nil {
			return err
		}
		archive, err = zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
		if err == nil && len(archive.File) != count {
			return fmt.Errorf("got %d pictures, want %d", len(archive.File), count)
		}
		return err
	})
	return archive, header.Get(api.WarningHeader)
}

func TestATagsQRCodesComeAsOneZipFile(t *testing.T) {
	u := begin(t)
	tags := []string{"Print/A4"}
	host := u.addDomain(api.DomainSettings{})
	alias := unique("menu")
	var want []string
	for _, link := range []api.NewLink{
		{Alias: alias}, {Alias: alias, Domain: host}, {Alias: alias + "/a", Domain: host}, {Alias: alias + "_a", Domain: host},
		{Alias: "🍩" + strings.Repeat("x", 100), Domain: host},
	} {
		link.LongURL, link.Tags = somewhere, tags
		want = append(want, u.create(link).ShortURL+"?qr=1")
	}
	slices.Sort(want)
	u.shorten(somewhere)
	newUser(t, shared).create(api.NewLink{LongURL: somewhere, Tags: tags})
	check(t, u.Delete(t.Context(), u.create(api.NewLink{LongURL: somewhere, Tags: tags}).Code))

	for _, format := range []string{"png", "svg"} {
		archive, warning := u.zippedQRCodes("print/a4", "level=Q format="+format, len(want))
		equal(t, "the warning", warning, "")
		var got []string
		for _, entry := range archive.File {
			equal(t, "the extension", filepath.Ext(entry.Name), "."+format)
			equal(t, "the folder", filepath.Dir(entry.Name), ".")
			file, err := fs.ReadFile(archive, entry.Name)
			check(t, err)
			decoded := scan(t, pictureIn(t, file))
			equal(t, "level", decoded.GetResultMetadata()[gozxing.ResultMetadataType_ERROR_CORRECTION_LEVEL], any("Q"))
			got = append(got, decoded.GetText())
		}
		slices.Sort(got)
		equal(t, "the codes' texts", got, want)
	}

	// Only the longest code is too dense for this size.
	_, warning := u.zippedQRCodes(tags[0], "size=140 domain="+host, 4)
	contains(t, warning, "too few pixels")
	refused(t, u.TagQR(t.Context(), "unused", io.Discard), http.StatusNotFound, "tag", "no link")
	refused(t, u.TagQR(t.Context(), " ", io.Discard), http.StatusUnprocessableEntity, "tag", "blank")
}

func TestAZipFileHoldsAThousandQRCodes(t *testing.T) {
	t.Parallel()
	u := newUser(t, ownSystem(t, "--read-time", "1m", "--api-time", "1m"))
	awaitListed := func(want int) {
		testkit.Eventually(t, func() error {
			if listed := len(u.codes(client.Param("limit", "200"))); listed != want {
				return fmt.Errorf("%d links are listed, want %d", listed, want)
			}
			return nil
		})
	}
	link := api.NewLink{LongURL: somewhere, Tags: []string{"many"}}
	created, err := u.Bulk(t.Context(), "create", slices.Repeat([]api.NewLink{link}, 1000))
	check(t, err)
	equal(t, "failures", created.Failed, 0)
	awaitListed(1000)
	u.zippedQRCodes("many", "size=64 level=L", 1000)

	u.create(link)
	awaitListed(1001)
	refused(t, u.TagQR(t.Context(), "many", io.Discard), http.StatusUnprocessableEntity, "tag", "limit of 1000")
}

func TestTheCLISavesQRCodesAndWarns(t *testing.T) {
	u := begin(t)
	link := u.create(api.NewLink{LongURL: somewhere, Tags: []string{"print"}})
	u.lists("the tag's links", []string{link.Code}, client.Param("tag", "print"))
	save := func(command, what, name string) string {
		path := filepath.Join(t.TempDir(), name)
		process, err := shared.CLI(u.Key, command, what, path, "--margin", "0", "--color", "003366", "--level", "H").Run()
		check(t, err)
		contains(t, process.Stderr(), "Warning: ", "margin")
		equal(t, "the output", process.Stdout(), path+"\n")
		return path
	}
	single, err := os.ReadFile(save("qr", link.Code, "one.png"))
	check(t, err)
	want, _ := u.drawQR(link.Code, "margin=0 color=003366 level=H")
	equal(t, "the picture", single, want)

	archive, err := zip.OpenReader(save("qr-zip", "print", "all.zip"))
	check(t, err)
	defer func() { check(t, archive.Close()) }()
	zipped, err := fs.ReadFile(archive, archive.File[0].Name)
	check(t, err)
	equal(t, "the picture in the ZIP file", zipped, want)
}
