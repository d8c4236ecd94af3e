package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"waypost/internal/domain/api"
)

// FilesHolding lists the files of the data folder in which a text occurs.
func (s *System) FilesHolding(text string) ([]string, error) { return filesHolding(s.DataDir, text) }

// FilesHolding lists the files of any node in which a text occurs.
func (n *NATS) FilesHolding(text string) ([]string, error) { return filesHolding(n.dir, text) }

func filesHolding(dir, text string) (found []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() {
			data, err = os.ReadFile(path)
		}
		if bytes.Contains(data, []byte(text)) {
			found = append(found, path)
		}
		if errors.Is(err, fs.ErrNotExist) { // A running server may have just deleted the file.
			return nil
		}
		return err
	})
	return found, err
}

// ErasuresDone returns nil if there is at least one erasure, and every region has confirmed each. Where there
// can be earlier ones, awaited names those that this region must have heard of.
func (s *System) ErasuresDone(ctx context.Context, awaited ...string) error {
	list, err := s.Admin().Erasures(ctx)
	if err != nil || len(list.Erasures) == 0 {
		return errors.Join(errors.New("no erasure is known"), err)
	}
	for _, id := range awaited {
		if !slices.ContainsFunc(list.Erasures, func(erasure api.Erasure) bool { return erasure.ID == id }) {
			return fmt.Errorf("the erasure %s is not known yet", id)
		}
	}
	for _, erasure := range list.Erasures {
		if !erasure.Done {
			return fmt.Errorf("an erasure stands at %v", erasure.Regions)
		}
	}
	return nil
}
