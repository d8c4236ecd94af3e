package main

import (
	"strings"
	"testing"
)

func TestTheEnvironmentEditsNoLink(t *testing.T) {
	t.Setenv("WAYPOST_URL", "https://other.example")
	t.Setenv("WAYPOST_TAG", "v1.2")
	t.Setenv("WAYPOST_KEY", "key")
	root := rootCommand(serve)
	root.SetArgs([]string{"edit", "menu", "--server", "127.0.0.1:0"})
	if err := root.Execute(); err == nil || !strings.Contains(err.Error(), "nothing to change") {
		t.Fatalf("got %v", err)
	}
}
