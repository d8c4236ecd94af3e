package shlink

import (
	"slices"
	"strings"

	"waypost/internal/domain/api"
)

// Shlink respells slugs and tags. Its scripts rely on that to arrive at the links and tags that they made before.

func dashed(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), " ", "-") }

func respellSlug(slug string) string { return strings.Trim(dashed(slug), "/") }

// respellTags leaves alone the tags that a link has already, since clients send them all back with each edit.
func respellTags(edit api.Edit, current []string) api.Edit {
	var tags []string
	for _, tag := range edit.Tags {
		if !slices.Contains(current, tag) {
			tag = strings.ToLower(dashed(tag))
		}
		if tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	edit.Tags = tags
	return edit
}
