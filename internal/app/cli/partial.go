package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
)

const (
	mergeAttempts = 20
	mergePause    = 100 * time.Millisecond
)

// partialFlags are the flags of `waypost edit` that change part of a setting. The API replaces a
// setting whole, so the rest comes from the link.
type partialFlags struct {
	settingFlags
	addTags, removeTags *[]string
}

func addPartialFlags(cmd *cobra.Command, settings settingFlags) partialFlags {
	settings.Lookup("tag").Usage = "replace all tags; repeat the flag or separate them with commas"
	settings.Lookup("utm").Usage = "set one field, as in source=newsletter, or remove it with source=; can be repeated"
	return partialFlags{
		settingFlags: settings,
		addTags:      cmd.Flags().StringSlice("add-tag", nil, "add these tags, keeping the others"),
		removeTags:   cmd.Flags().StringSlice("remove-tag", nil, "remove these tags, in any letter case"),
	}
}

func (f partialFlags) changeTags() bool { return f.Changed("add-tag") || f.Changed("remove-tag") }

func (f partialFlags) given() bool { return f.Changed("utm") || f.Changed("card") || f.changeTags() }

// merged completes an edit with the parts of the link that the flags leave alone.
func (f partialFlags) merged(edit api.Edit, link *api.Link) (api.Edit, error) {
	if f.changeTags() {
		kept := slices.DeleteFunc(slices.Clone(link.Tags), func(tag string) bool {
			return slices.ContainsFunc(*f.removeTags, func(removed string) bool { return api.FoldTag(removed) == api.FoldTag(tag) })
		})
		edit.Tags = append(kept, *f.addTags...) // The server drops repeats.
	}
	if pairs, _ := f.GetStringArray("utm"); len(pairs) > 0 {
		utm, err := changedUTM(link.UTM, pairs)
		if err != nil {
			return edit, err
		}
		edit.UTM = &utm
	}
	if pairs, _ := f.GetStringArray("card"); len(pairs) > 0 {
		card, err := changedCard(link.Card, pairs)
		if err != nil {
			return edit, err
		}
		edit.Card = &card
	}
	return edit, nil
}

// edit reads the link, and changes it only if it is still at that version. If someone else was
// quicker it starts again, unless --if-version names the version.
func (f partialFlags) edit(ctx context.Context, c *client.Client, t target, edit api.Edit) (*api.Link, error) {
	pinned := f.Changed("if-version")
	wanted, err := f.GetUint64("if-version")
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		link, err := c.Get(ctx, t.code, t.with()...)
		if err != nil {
			return nil, err
		}
		if pinned && link.Version != wanted {
			return nil, fmt.Errorf("the link is at version %d, not %d: read it again", link.Version, wanted)
		}
		whole, err := f.merged(edit, link)
		if err != nil {
			return nil, err
		}
		link, err = c.Edit(ctx, t.code, whole, t.with(client.IfMatch(link.Version))...)
		if client.Status(err) != http.StatusPreconditionFailed || pinned || attempt == mergeAttempts {
			return link, err
		}
		if !retry.Pause(ctx, mergePause) {
			return nil, ctx.Err()
		}
	}
}
