package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func moduleWith(files ...string) fstest.MapFS {
	module := fstest.MapFS{}
	for _, file := range files {
		module[file] = &fstest.MapFile{}
	}
	return module
}

func TestFindsLicencesAndNoticesInEveryFolder(t *testing.T) {
	got, err := noticeFiles(moduleWith("LICENSE.md", "NOTICE", "README.md", "license.go", "flate/LICENSE", "testdata/COPYING"))
	want := []string{"LICENSE.md", "NOTICE", "flate/LICENSE"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestAModuleWithoutItsOwnLicenceFails(t *testing.T) {
	if files, err := noticeFiles(moduleWith("NOTICE", "license.go", "license/LICENSE")); err == nil {
		t.Errorf("got %v and no error", files)
	}
}

func TestPrintsTheNoticesOfGoAndOfLinkedModules(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "program")
	if output, err := exec.Command("go", "build", "-o", binary, "./testdata/program").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var out strings.Builder
	if err := run(&out, binary); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"======== Go go1.", "The Go Authors", "======== github.com/spf13/pflag v", "Alex Ogier", "Natural Earth"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
}
