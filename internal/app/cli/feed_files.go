package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"waypost/internal/base/atomicfile"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
)

// feedFiles are the paths in which `waypost feed` notes how far it has come. Either can be empty.
type feedFiles struct{ cursor, asOf string }

// load checks both paths, and gives the saved cursor. A missing or empty file has none.
func (f feedFiles) load() (string, error) {
	if err := errors.Join(checkReplaceable("--cursor-file", f.cursor), checkReplaceable("--as-of-file", f.asOf)); err != nil {
		return "", err
	}
	if f.cursor == "" {
		return "", nil
	}
	if filepath.Clean(f.cursor) == filepath.Clean(f.asOf) {
		return "", errors.New("--cursor-file and --as-of-file must be two files")
	}
	text, err := flagsource.ReadText(f.cursor)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("read %s: %w", f.cursor, err)
	}
	cursor := strings.TrimSpace(string(text))
	if strings.ContainsFunc(cursor, unicode.IsSpace) {
		return "", f.notACursor()
	}
	return cursor, nil
}

// checkReplaceable refuses a path such as /dev/stdout, which saving would replace with a plain file.
func checkReplaceable(flag, path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Lstat(path)
	if path == "-" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s must be a plain file, and %s is not", flag, path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

func (f feedFiles) notACursor() error {
	return fmt.Errorf("%s holds no cursor of this system's feed: check --cursor-file and --server, or delete the file to begin again", f.cursor)
}

func (f feedFiles) save(page api.FeedPage) error {
	if f.cursor != "" {
		if err := atomicfile.Write(f.cursor, []byte(page.NextCursor+"\n")); err != nil {
			return err
		}
	}
	if f.asOf == "" {
		return nil
	}
	asOf, err := json.Marshal(page.AsOf)
	if err != nil {
		return err
	}
	return atomicfile.Write(f.asOf, append(asOf, '\n'))
}

// plainFile is nil for a terminal or a pipe.
func plainFile(stream io.Writer) (file *os.File, size int64) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return nil, 0
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0
	}
	return file, info.Size()
}

// syncIfFile keeps a power cut from losing events that the saved cursor has passed.
func syncIfFile(stream io.Writer) error {
	file, _ := plainFile(stream)
	if file == nil {
		return nil
	}
	return file.Sync()
}

// endCutLine ends a line that a kill or a full disk has cut short in the file being appended to, or it would spoil the next event.
func endCutLine(out *printer) {
	file, size := plainFile(out.w)
	if size == 0 {
		return
	}
	// A shell opens the file only for writing. Linux can open it again as /dev/stdout.
	readable, err := os.Open(file.Name())
	if err != nil {
		return
	}
	defer func() { _ = readable.Close() }()
	var last [1]byte
	if _, err := readable.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
		out.write("\n")
	}
}
