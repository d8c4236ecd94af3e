// Package generated makes up links and weeks of their clicks, for the demo and for benchmarks.
package generated

import (
	"context"
	"fmt"
	"strings"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

// Alias, destination, title and tags, the most clicked first.
const links = `launch;https://example.org/blog/introducing-atlas;Introducing Atlas;launch, blog
app;https://example.org/download;Get the app;product
menu;https://example.org/cafe/winter-menu.pdf;Winter menu;print
docs;https://docs.example.org/getting-started;Getting started;docs
webinar;https://events.example.org/register?id=1184;Webinar: maps at scale;events, newsletter
pricing;https://example.org/pricing;Pricing;product
jobs;https://example.org/careers/open-roles;We are hiring;careers
survey;https://forms.example.org/reader-survey;Reader survey;newsletter
podcast;https://example.net/show/episode-42;Podcast, episode 42;blog
status;https://status.example.org/;Service status;docs
press;https://example.org/press/kit.zip;Press kit;launch
poster;https://example.org/exhibition;Exhibition poster;print, events`

// Links creates a dozen links, one of them with rules and a history, and returns their codes.
func Links(ctx context.Context, admin *client.Client) (codes []string, err error) {
	file := "alias;url;title;tags;created\n"
	for line := range strings.Lines(links) {
		code, _, _ := strings.Cut(line, ";")
		codes = append(codes, code)
		created := time.Now().AddDate(0, 0, -63-len(codes)*5%12) // On scattered days before the first click.
		file += fmt.Sprintf("%s;%s\n", strings.TrimSpace(line), created.Format(time.DateOnly))
	}
	if _, err := admin.Import(ctx, strings.NewReader(file), func(api.ImportLine) {}); err != nil {
		return nil, err
	}
	_, err = admin.Edit(ctx, "app", api.Edit{Options: api.Options{Rules: []api.Rule{
		{Name: "iphone", OS: api.AnyOf{"iOS"}, LongURL: "https://apps.example.org/ios"},
		{Split: []api.Variant{{LongURL: "https://example.org/download"}, {LongURL: "https://example.org/download-new"}}},
	}}})
	return codes, err
}
