package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"waypost/internal/app/node"
)

var safeInShell = regexp.MustCompile(`^[\w./:@-]+$`)

func banner(started node.Started) string {
	var text strings.Builder
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-12s %s\n", name, value)
		}
	}
	text.WriteString("Waypost is ready.\n\n")
	visitors := started.VisitorURL
	if visitors != "" && started.BaseURL != visitors {
		visitors += " (as " + started.BaseURL + ")"
	}
	folder := started.DataDir
	if folder != "" && started.NewFolder {
		folder += " (new)"
	}
	row("Short links", visitors)
	console := started.APIURL
	if started.ConsoleURL != "" {
		console += " (as " + started.ConsoleURL + ")"
	}
	row("API", console)
	if started.APIURL != "" {
		row("Dashboard", cmp.Or(started.ConsoleURL, started.APIURL)+"/")
	}
	row("Operations", started.OpsURL)
	row("Data folder", folder)
	if started.AdminKey == "" {
		return text.String() + "\n"
	}
	text.WriteString("\nThis is your admin key. Keep it: it is shown only now. Paste into another terminal:\n\n")
	fmt.Fprintf(&text, "  export WAYPOST_KEY=%s\n", started.AdminKey)
	if started.APIURL != "http://127.0.0.1:8081" {
		fmt.Fprintf(&text, "  export WAYPOST_SERVER=%s\n", shellQuote(started.APIURL))
	}
	fmt.Fprintf(&text, "  %s shorten https://go.dev/doc/\n\n", shellQuote(programPath()))
	return text.String()
}

// programPath returns a name for this program that a shell can run from any folder.
func programPath() string {
	if path, err := os.Executable(); err == nil && strings.ContainsAny(os.Args[0], `/\`) {
		return path
	}
	return os.Args[0]
}

func shellQuote(word string) string {
	if safeInShell.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
