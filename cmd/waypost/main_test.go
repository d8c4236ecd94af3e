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

func TestHelpListsEveryCommandInAGroup(t *testing.T) {
	var help strings.Builder
	root := rootCommand(serve)
	root.SetOut(&help)
	root.SetArgs([]string{"--help"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	// Cobra has added its own help and completion commands by now.
	for _, command := range root.Commands() {
		if !root.ContainsGroup(command.GroupID) {
			t.Errorf("%s is in no group", command.Name())
		}
		if !strings.Contains(help.String(), "\n  "+command.Name()+" ") {
			t.Errorf("the help does not list %s", command.Name())
		}
	}
}
