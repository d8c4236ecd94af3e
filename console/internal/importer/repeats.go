package importer

import (
	"encoding/binary"
	"hash/maphash"

	"waypost/console/internal/scratch"
)

const (
	maxRemembered = 5_000_000
	slotBytes     = 16
)

// firstLines remembers the line on which each code first appears. It is a hash table in a temporary file,
// since a large file's codes would fill the memory. A slot holds a hash and a line, or zeros.
type firstLines struct {
	file  *scratch.File
	seed  maphash.Seed
	slots uint64
	used  uint64
}

func newFirstLines(rows uint64) (*firstLines, error) {
	file, err := scratch.New()
	if err != nil {
		return nil, err
	}
	table := &firstLines{file: file, seed: maphash.MakeSeed(), slots: 2 * min(rows, maxRemembered)}
	if err := file.Truncate(int64(table.slots * slotBytes)); err != nil {
		file.Discard()
		return nil, err
	}
	return table, nil
}

// note returns the line of an earlier note of the key, or 0.
func (t *firstLines) note(key string, line int) (earlier int, err error) {
	hash := maphash.String(t.seed, key)
	var slot [slotBytes]byte
	for i := hash % t.slots; ; i = (i + 1) % t.slots {
		offset := int64(i * slotBytes)
		if _, err := t.file.ReadAt(slot[:], offset); err != nil {
			return 0, err
		}
		earlier = int(binary.LittleEndian.Uint64(slot[8:]))
		switch {
		case earlier != 0 && binary.LittleEndian.Uint64(slot[:]) == hash:
			return earlier, nil
		case earlier != 0:
			continue
		case t.used == t.slots/2:
			return 0, nil
		}
		t.used++
		binary.LittleEndian.PutUint64(slot[:], hash)
		binary.LittleEndian.PutUint64(slot[8:], uint64(line))
		_, err = t.file.WriteAt(slot[:], offset)
		return 0, err
	}
}
