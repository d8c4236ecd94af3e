package backup

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func openBytes(t *testing.T, path string, data []byte) (*Backup, error) {
	check(t, os.WriteFile(path, data, 0o600))
	b, err := Open(t.Context(), path, silent)
	if err == nil {
		b.Close()
	}
	return b, err
}

func TestDamageIsRefused(t *testing.T) {
	t.Parallel()
	path, scratch := newSystem(t).save(t), filepath.Join(t.TempDir(), "damaged.zip")
	whole, err := os.ReadFile(path)
	check(t, err)
	const stride = 13
	original, refusals := open(t, path), 0
	for at := 1; at < len(whole); at += stride {
		_, err := openBytes(t, scratch, whole[:at])
		refused(t, err, "incomplete")
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		// ZIP has bytes that no reader uses, such as a second copy of each name.
		if b, err := openBytes(t, scratch, flipped); err != nil {
			refusals++
		} else if !reflect.DeepEqual(b.Manifest, original.Manifest) || !reflect.DeepEqual(b.files.sums, original.files.sums) {
			t.Errorf("with byte %d flipped, it reads as %+v", at, b.Manifest)
		}
	}
	if refusals < len(whole)/stride/2 {
		t.Errorf("only %d of %d flips were refused", refusals, len(whole)/stride)
	}
	for content, cause := range map[string]string{
		"": "empty", "code,long_url\n": "not a Waypost backup", "\x1f\x8b\x08\x00": "gzip",
		"PK\x05\x06" + string(make([]byte, 18)): "no manifest.json",
	} {
		_, err := openBytes(t, scratch, []byte(content))
		refused(t, err, cause)
	}
}

func TestAnUnpackedBackupIsCheckedAlike(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader(newSystem(t).save(t))
	check(t, err)
	defer archive.Close()
	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
	}
	for _, c := range []struct {
		file   string
		change func([]byte) []byte // Nil removes it.
		cause  string
	}{
		{"logs/0/LINKS", replace("example", "another"), "logs/0/LINKS: it does not match its checksum"},
		{"logs/0/LINKS", func(data []byte) []byte { return data[:len(data)/2] }, "logs/0/LINKS: it does not match its checksum"},
		{"logs/0/CLICKS", nil, "logs/0/CLICKS is missing"},
		{statsFile, nil, "stats is missing"},
		{statsFile, func([]byte) []byte { return []byte{0} }, "damaged: stats"},
		{sumsFile, nil, "SHA256SUMS is missing"},
		{sumsFile, replace("logs/0/LINKS", "other"), "SHA256SUMS: it has no line for logs/0/LINKS"},
		{secretFile, func([]byte) []byte { return []byte(secret.Generate().Hex()) }, "secret: it does not match"},
		{manifestFile, replace(`"stats": true`, `"stats": false`), "manifest.json: it does not match"},
		{manifestFile, replace(`"format": 1`, `"format": 999`), "run a newer one"},
		{manifestFile, replace(kind, "browser-extension"), "not a Waypost backup"},
	} {
		folder := t.TempDir()
		check(t, os.CopyFS(folder, archive))
		open(t, folder)
		data, err := fs.ReadFile(archive, c.file)
		check(t, err)
		check(t, os.Remove(filepath.Join(folder, c.file)))
		if c.change != nil {
			check(t, os.WriteFile(filepath.Join(folder, c.file), c.change(data), 0o600))
		}
		_, err = Open(t.Context(), folder, silent)
		refused(t, err, c.cause)
	}
}

func TestEventsThatAreTooNewAreRefused(t *testing.T) {
	t.Parallel()
	const tooNew = link.ReaderVersion + 1
	s := newSystem(t)
	event := testmesh.Alias("future", "https://example.org/")
	event.MinReader = tooNew
	s.Append(t, event)
	_, err := Open(t.Context(), s.save(t), silent)
	refused(t, err, "log LINKS: needs reader version")
	s.publishClicks(t, &pb.ClickBatch{MinReader: tooNew, Counter: 1})
	_, err = Open(t.Context(), s.save(t), silent)
	refused(t, err, "log CLICKS: needs reader version")
	s.AppendControl(t, &pb.ControlEvent{MinReader: tooNew})
	_, _, err = s.Source.Save(t.Context(), t.TempDir())
	refused(t, err, link.ErrTooNew.Error())
}
