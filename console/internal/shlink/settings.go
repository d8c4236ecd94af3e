package shlink

import (
	"slices"
	"time"

	"waypost/console/internal/parse"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

// maxTags repeats the writer's limit, since respelling tags takes quadratic time.
const maxTags = 50

// editBody is the settings of a short URL, as a create or an edit gives them.
type editBody struct {
	LongURL      *string  `json:"longUrl,omitempty"`
	Title        *string  `json:"title,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	ValidSince   string   `json:"validSince,omitempty"`
	ValidUntil   string   `json:"validUntil,omitempty"`
	MaxVisits    *count   `json:"maxVisits,omitempty"`
	ForwardQuery *boolean `json:"forwardQuery,omitempty"`
	// Crawlable is true of every link. A create can say false, since to Shlink that is the same as leaving it out.
	Crawlable boolean `json:"crawlable,omitempty"`

	// These are accepted as long as they ask for nothing.
	ValidateURL    boolean           `json:"validateUrl,omitempty"`
	DeviceLongURLs map[string]string `json:"deviceLongUrls,omitempty"`
}

// settingNames are our names of editBody's members.
var settingNames = map[string]string{
	"longUrl": "long_url", "title": "title", "tags": "tags", "validSince": "starts_at", "validUntil": "expires_at",
	"maxVisits": "max_clicks", "forwardQuery": "forward_query",
}

// edit gives the body in our form, and our names of the members given.
func (b editBody) edit(members []string) (edit api.Edit, names []string, err error) {
	if err := b.checkSupported(); err != nil {
		return edit, nil, err
	}
	edit = api.Edit{LongURL: b.LongURL, Title: b.Title, Tags: b.Tags, ForwardQuery: (*bool)(b.ForwardQuery)}
	edit.MaxClicks = (*uint64)(b.MaxVisits)
	edit.StartsAt, err = parseTime("validSince", b.ValidSince)
	if err != nil {
		return edit, nil, err
	}
	edit.ExpiresAt, err = parseTime("validUntil", b.ValidUntil)
	for _, member := range members {
		if name, isSetting := settingNames[member]; isSetting {
			names = append(names, name)
		}
	}
	return edit, names, err
}

func (b editBody) checkSupported() error {
	if len(b.Tags) > maxTags {
		return problem.Invalid("tags", "there are %d tags, and the limit is %d", len(b.Tags), maxTags)
	}
	if b.ValidateURL {
		return unsupported("validateUrl", "Waypost does not fetch destinations")
	}
	for _, destination := range b.DeviceLongURLs {
		if destination != "" {
			return unsupported("deviceLongUrls", "set redirect rules instead")
		}
	}
	return nil
}

// differing gives those of the named settings in which the edit differs from the link, as far as Shlink's form shows.
func differing(link *api.Link, edit api.Edit, names []string) []string {
	same := map[string]bool{
		"long_url":      link.LongURL == parse.Value(edit.LongURL),
		"title":         link.Title == parse.Value(edit.Title),
		"tags":          slices.Equal(slices.Sorted(slices.Values(link.Tags)), slices.Sorted(slices.Values(edit.Tags))),
		"starts_at":     sameSecond(link.StartsAt, edit.StartsAt),
		"expires_at":    sameSecond(link.ExpiresAt, edit.ExpiresAt),
		"max_clicks":    parse.Value(link.MaxClicks) == parse.Value(edit.MaxClicks),
		"forward_query": link.ForwardQuery == (edit.ForwardQuery == nil || *edit.ForwardQuery),
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return same[name] })
}

func sameSecond(a, b *time.Time) bool { return parse.Value(a).Unix() == parse.Value(b).Unix() }
