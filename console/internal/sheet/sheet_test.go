package sheet

import (
	"strings"
	"testing"
)

func TestGuardsCanBeUndone(t *testing.T) {
	for cell, want := range map[string]string{"=1+1": "'=1+1", "'@a": "''@a", "a;=1;'-2": "a;'=1;''-2", "'tis": "'tis", "a=b": "a=b"} {
		var out strings.Builder
		w := NewWriter(&out)
		w.Row(cell)
		if err := w.Close(); err != nil || out.String() != "\uFEFF"+want+"\n" || Unguard(want) != cell {
			t.Errorf("%q is written as %q and read as %q (%v)", cell, out.String(), Unguard(want), err)
		}
	}
}
