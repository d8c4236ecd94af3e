// Package generated makes up links and weeks of their clicks and conversions, for the demo and for benchmarks.
package generated

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// Alias, destination, title and tags, the most clicked first.
const links = `launch;https://example.org/blog/introducing-atlas;Introducing Atlas;launch,blog
app;https://example.org/download;Get the app;product
menu;https://example.org/cafe/winter-menu.pdf;Winter menu;print
docs;https://docs.example.org/getting-started;Getting started;docs
webinar;https://events.example.org/register?id=1184;Webinar: maps at scale;events,newsletter
pricing;https://example.org/pricing;Pricing;product
jobs;https://example.org/careers/open-roles;We are hiring;careers
survey;https://forms.example.org/reader-survey;Reader survey;newsletter
podcast;https://example.net/show/episode-42;Podcast, episode 42;blog
status;https://status.example.org/;Service status;docs
press;https://example.org/press/kit.zip;Press kit;launch
poster;https://example.org/exhibition;Exhibition poster;print,events`

// The link with this code has had a split for this many days.
const (
	splitCode = "app"
	splitDays = 24
)

// edits are in the order of their times.
var edits = []struct {
	code    string
	daysAgo int
	apply   func(*pb.LinkSettings)
}{
	{splitCode, splitDays, func(settings *pb.LinkSettings) {
		settings.Rules = []*pb.Rule{{Name: "landing-page", Split: []*pb.Variant{
			{Name: "a", LongUrl: "https://example.org/download", Weight: 1},
			{Name: "b", LongUrl: "https://example.org/download-new", Weight: 1},
		}}}
	}},
	{splitCode, 9, func(settings *pb.LinkSettings) {
		settings.Title = "Get Atlas"
		settings.Tags = append(settings.Tags, "launch")
	}},
	{"launch", 9, func(settings *pb.LinkSettings) { settings.LongUrl = "https://example.org/blog/atlas-is-here" }},
}

// Links creates a dozen links with a history, and returns their codes.
// It writes to the link log as a writer would, since the API cannot date a change in the past.
func Links(ctx context.Context, origin *mesh.Origin) (codes []string, err error) {
	current := map[string]*pb.LinkEvent{}
	for line := range strings.SplitSeq(links, "\n") {
		fields := strings.Split(line, ";")
		code := fields[0]
		codes = append(codes, code)
		created := daysAgo(63 + len(codes)*5%12) // On scattered days before the first click.
		current[code] = &pb.LinkEvent{
			MinReader: 1, Key: &pb.LinkKey{Code: code}, Origin: origin.ID, Epoch: 1, CodeKind: pb.CodeKind_CODE_KIND_ALIAS,
			Owner: control.FirstOwner, Actor: &pb.Actor{Owner: control.FirstOwner, KeyName: "demo"}, ClaimedAt: created, CreatedAt: created,
			Settings: &pb.LinkSettings{
				LongUrl: fields[1], Title: fields[2], Tags: strings.Split(fields[3], ","), TrackConversions: signupRates[code] > 0,
			},
		}
		if err := appendVersion(ctx, origin, current[code], pb.Change_CHANGE_CREATED, created); err != nil {
			return nil, err
		}
	}
	for _, edit := range edits {
		event := current[edit.code]
		edit.apply(event.GetSettings())
		if err := appendVersion(ctx, origin, event, pb.Change_CHANGE_EDITED, daysAgo(edit.daysAgo)); err != nil {
			return nil, err
		}
	}
	return codes, nil
}

func daysAgo(days int) *timestamppb.Timestamp {
	return timestamppb.New(time.Now().AddDate(0, 0, -days))
}

// appendVersion makes event the link's next version, and appends it.
func appendVersion(ctx context.Context, origin *mesh.Origin, event *pb.LinkEvent, change pb.Change, at *timestamppb.Timestamp) error {
	event.Id = rand.Text()
	event.Version++
	event.Change = change
	event.At = at
	data, err := proto.Marshal(event)
	if err != nil {
		return err
	}
	stripe := eventlog.StripeOf(link.KeyOf(event.GetKey()).Folded().String())
	last, err := eventlog.LastInStripe(ctx, origin, stripe)
	if err == nil {
		_, err = eventlog.AppendLink(ctx, origin, stripe, last, data)
	}
	if err != nil {
		return fmt.Errorf("append the link %s: %w", event.GetKey().GetCode(), err)
	}
	return nil
}
