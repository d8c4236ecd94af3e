// Package scratch makes temporary files. They lose their name at once, so that the system frees them
// even if the process is killed.
package scratch

import (
	"fmt"
	"os"
)

// File is a temporary file.
type File struct {
	*os.File
	named bool
}

// New makes an empty file in the system's temporary folder.
func New() (*File, error) {
	file, err := os.CreateTemp("", "waypost-import-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file: %w", err)
	}
	err = os.Remove(file.Name()) // Windows refuses while the file is open.
	return &File{File: file, named: err != nil}, nil
}

// Discard frees the file, which can be nil.
func (f *File) Discard() {
	if f == nil {
		return
	}
	_ = f.Close()
	if f.named {
		_ = os.Remove(f.Name())
	}
}
