//go:build slow

// Package deploy_test checks that every flag, variable and metric in the deployment files and their
// pages exists in the real binary. The script deploy/check validates the files' syntax.
package deploy_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"waypost/internal/base/flagsource"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

const (
	alertsFile  = "monitoring/alerts.yml"
	casesFile   = "monitoring/alerts_test.yml"
	runbookFile = "../docs/operators/operations.md"
)

var (
	flagName = regexp.MustCompile(`(?:^|[^\w-])--([a-z][a-z-]*)`)
	helpFlag = regexp.MustCompile(`(?m)^ +(?:-\w, )?--([a-z-]+)`)
	helpVerb = regexp.MustCompile(`(?m)^  ([a-z-]+)  *[A-Z]`)
	// A flag belongs to the nearest command before it on its line, or to serve if there is none.
	ownCommand     = regexp.MustCompile(`(?:(?:^ *|[\x60/]|-u waypost )waypost |args: \[)((?:[a-z]+,? )+)`)
	foreignCommand = regexp.MustCompile(`\b(?:FROM|COPY|RUN|docker|git|kubectl|prometheus|nats-server|sha256sum|useradd|systemctl)[ ,]`)

	variable  = regexp.MustCompile(`WAYPOST_[A-Z_]+`)
	configKey = regexp.MustCompile(`(?m)^(?:# )?([\w-]+) = `)
	selector  = regexp.MustCompile(`\b((?:waypost|process|go)_[a-z0-9_]+)(?:\{([^}]*)\})?`)
	matcher   = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	labelUse  = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)|\$labels\.(\w+)|\{\{(\w+)\}\}`)
	alertName = regexp.MustCompile(`- alert: (\w+)`)
	entryName = regexp.MustCompile(`(?m)^### (Waypost\w+)$`)

	// Prometheus adds these.
	targetLabels = []string{"job", "instance", "region"}
)

// files holds texts by their path.
type files map[string]string

func readFiles(t *testing.T) files {
	all := files{}
	for _, root := range []string{"Dockerfile", "compose", "kubernetes", "monitoring", "systemd", "../docs/operators/deploy.md", runbookFile} {
		if err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || entry.Name() == ".env" {
				return err
			}
			text, err := os.ReadFile(path)
			all[filepath.ToSlash(path)] = strings.NewReplacer("\\\n", "", `\"`, `"`).Replace(string(text))
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// binary holds the help texts and metrics that the built program reports.
type binary struct {
	*rig.Program
	helps map[string]string
	// labels holds the values of each label of each metric.
	labels map[string]map[string][]string
}

func (b *binary) help(command ...string) string {
	key := strings.Join(command, " ")
	if _, ok := b.helps[key]; !ok {
		// A failure lists no flags, and so fails the check that asked.
		b.helps[key], _ = b.Command(append(slices.Clone(command), "--help")...).Output()
	}
	return b.helps[key]
}

func (b *binary) flags(command ...string) []string { return captures(helpFlag, b.help(command...)) }

// command returns the leading words that name a subcommand, without its arguments.
func (b *binary) command(words []string) []string {
	for i, word := range words {
		if !slices.Contains(captures(helpVerb, b.help(words[:i]...)), word) {
			return words[:i]
		}
	}
	return words
}

func (b *binary) learn(metrics rig.Metrics) {
	for name, family := range metrics {
		labels := map[string][]string{}
		for _, series := range family.GetMetric() {
			for _, pair := range series.GetLabel() {
				labels[pair.GetName()] = append(labels[pair.GetName()], pair.GetValue())
			}
			if series.GetHistogram() != nil {
				name = family.GetName() + "_bucket"
				labels["le"] = nil
			}
		}
		b.labels[name] = labels
	}
}

func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.Join(match[1:], ""))
	}
	return found
}

// lastMatch gives where a pattern last begins in text, or -1, and its groups.
func lastMatch(pattern *regexp.Regexp, text string) (int, []string) {
	all := pattern.FindAllStringIndex(text, -1)
	if all == nil {
		return -1, nil
	}
	at := all[len(all)-1][0]
	return at, pattern.FindStringSubmatch(text[at:])
}

func (b *binary) wrongFlags(line string) (wrong []string) {
	for _, at := range flagName.FindAllStringSubmatchIndex(line, -1) {
		before, flag := line[:at[2]], line[at[2]:at[3]]
		command := []string{"serve"}
		if strings.Count(before, "`")%2 == 1 { // In prose, a command ends with its code span.
			before = before[strings.LastIndex(before, "`"):]
		}
		own, words := lastMatch(ownCommand, before)
		if foreign, _ := lastMatch(foreignCommand, before); foreign > own {
			continue
		}
		if own >= 0 {
			command = b.command(strings.Fields(strings.ReplaceAll(words[1], ",", "")))
		}
		if !slices.Contains(b.flags(command...), flag) {
			wrong = append(wrong, fmt.Sprintf("waypost %s has no flag --%s", strings.Join(command, " "), flag))
		}
	}
	return wrong
}

func (b *binary) wrongSettings(path, text string) (wrong []string) {
	for line := range strings.Lines(text) {
		wrong = append(wrong, b.wrongFlags(line)...)
	}
	ofServerOrClient := append(b.flags("serve"), b.flags("shorten")...)
	for _, name := range variable.FindAllString(text, -1) {
		if !slices.ContainsFunc(ofServerOrClient, func(flag string) bool { return flagsource.Variable(flag) == name }) {
			wrong = append(wrong, "no variable "+name)
		}
	}
	for _, key := range captures(configKey, text) {
		if strings.HasSuffix(path, ".toml") && !slices.Contains(b.flags("serve"), key) {
			wrong = append(wrong, "no key "+key)
		}
	}
	return wrong
}

// wrongMetrics lists the unknown metrics and labels in one query and in the templates that show its result.
func (b *binary) wrongMetrics(query string, checkValues bool) (wrong []string) {
	available := slices.Clone(targetLabels)
	for _, match := range selector.FindAllStringSubmatch(query, -1) {
		labels, ok := b.labels[match[1]]
		if !ok {
			wrong = append(wrong, "no metric "+match[1])
			continue
		}
		for label := range labels {
			available = append(available, label)
		}
		for _, m := range matcher.FindAllStringSubmatch(match[2], -1) {
			label, operator, value := m[1], m[2], m[3]
			if slices.Contains(targetLabels, label) {
				continue
			}
			values, known := labels[label]
			isPattern := strings.Contains(operator, "~")
			wrongValue := checkValues && !isPattern && !slices.Contains(values, value)
			if !known || wrongValue {
				wrong = append(wrong, fmt.Sprintf("%s has no %s", match[1], m[0]))
			}
		}
	}
	for _, list := range captures(labelUse, query) {
		for label := range strings.SplitSeq(list, ", ") {
			if !slices.Contains(available, label) {
				wrong = append(wrong, "no metric of its query has the label "+label)
			}
		}
	}
	return wrong
}

func wrongAlerts(all files) (wrong []string) {
	alerts, entries := captures(alertName, all[alertsFile]), captures(entryName, all[runbookFile])
	for i, rule := range strings.Split(all[alertsFile], "- alert: ")[1:] {
		name := alerts[i]
		if !slices.Contains(entries, name) || !strings.Contains(rule, "runbook: docs/operators/operations.md#"+strings.ToLower(name)+"\n") {
			wrong = append(wrong, name+" lacks its runbook entry, or the link to it")
		}
		if !strings.Contains(all[casesFile], "- alertname: "+name+"\n") {
			wrong = append(wrong, name+" has no unit test")
		}
	}
	for _, name := range entries {
		if !slices.Contains(alerts, name) {
			wrong = append(wrong, "the runbook's "+name+" is no alert")
		}
	}
	return wrong
}

func (b *binary) check(all files, paths ...string) error {
	var errs []error
	report := func(path string, wrong []string) {
		for _, each := range wrong {
			errs = append(errs, fmt.Errorf("%s: %s", path, each))
		}
	}
	for _, path := range paths {
		text := all[path]
		report(path, b.wrongSettings(path, text))
		between := "\n"
		if path == alertsFile {
			between = "- alert: "
		}
		for query := range strings.SplitSeq(text, between) {
			report(path, b.wrongMetrics(query, path != casesFile))
		}
	}
	report(alertsFile, wrongAlerts(all))
	return errors.Join(errs...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryNameExists(t *testing.T) {
	program, err := rig.Build(rig.Release)
	must(t, err)
	t.Cleanup(func() { must(t, program.Remove()) })
	// Some series appear only with a second region, a scanner, a request, a 501 and a click.
	world, err := program.StartWorld(0, "eu", "us")
	if world != nil {
		t.Cleanup(func() { must(t, world.Close()) })
	}
	must(t, err)
	eu := world.Regions[0]
	scanner := rig.NewScanService()
	t.Cleanup(scanner.Close)
	eu.Options.Args = append(eu.Options.Args, scanner.HookArgs()...)
	must(t, eu.Restart())
	link, err := eu.Admin().Shorten(t.Context(), api.NewLink{LongURL: "https://example.org/"})
	must(t, err)
	_, err = rig.Send(t.Context(), eu.VisitorURL, rig.Request{Target: "/" + link.Code})
	must(t, err)
	unsupported := rig.Request{Target: "/rest/v3/mercure-info", Header: rig.Header{"X-Api-Key": eu.AdminKey}}
	_, err = rig.Send(t.Context(), eu.APIURL, unsupported)
	must(t, err)

	b := &binary{Program: program, helps: map[string]string{}, labels: map[string]map[string][]string{}}
	all := readFiles(t)
	testkit.Eventually(t, func() error {
		metrics, err := eu.Metrics(t.Context())
		b.learn(metrics)
		return errors.Join(err, b.check(all, slices.Sorted(maps.Keys(all))...))
	})

	for _, planted := range []struct{ path, right, wrong, report string }{
		{"kubernetes/base/edge.yaml", "--roles=", "--role=", "serve has no flag --role"},
		{"kubernetes/base/nats.yaml", "--peer-listen=", "--listen=", "region config has no flag --listen"},
		{"systemd/waypost.service", "--config", "--settings", "no flag --settings"},
		{runbookFile, "`--spool-size`", "`--spool-bytes`", "no flag --spool-bytes"},
		{"compose/compose.yaml", "WAYPOST_NATS:", "WAYPOST_NATS_URL:", "no variable WAYPOST_NATS_URL"},
		{"systemd/waypost.toml", "# console-domain", "# api-domain", "no key api-domain"},
		{alertsFile, "waypost_edge_spool_bytes", "waypost_spool_bytes", "no metric waypost_spool_bytes"},
		{alertsFile, `{status=~"5.."`, `{code=~"5.."`, `has no code=~"5.."`},
		{alertsFile, `"NORMAL"`, `"normal"`, `has no mode="normal"`},
		{alertsFile, "$labels.reason", "$labels.cause", "the label cause"},
		{"monitoring/dashboard.json", "by (result)", "by (outcome)", "the label outcome"},
		{runbookFile, "### WaypostNoEdge", "### No edge", "WaypostNoEdge lacks its runbook entry"},
		{casesFile, "alertname: WaypostClicksLost", "alertname: Other", "WaypostClicksLost has no unit test"},
	} {
		t.Run("and "+planted.wrong+" is caught", func(t *testing.T) {
			all := readFiles(t)
			all[planted.path] = strings.ReplaceAll(all[planted.path], planted.right, planted.wrong)
			if err := b.check(all, planted.path); err == nil || !strings.Contains(err.Error(), planted.report) {
				t.Errorf("got %v, want %q", err, planted.report)
			}
		})
	}
}
