package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/api"
)

// settingRow is a setting as people read it.
type settingRow struct{ label, value string }

// describe gives one row for a setting of a link, or one for each rule. It gives none for an empty value.
func describe(setting api.Setting, link *api.Link) (rows []settingRow) {
	value := setting.Get(link)
	if setting.Name == "password" && link.HasPassword {
		value = "set"
	}
	var text string
	switch value := value.(type) {
	case nil:
		if setting.Zero() == any(false) {
			text = "no"
		}
	case string:
		text = value
	case []string:
		text = strings.Join(value, ", ")
	case bool:
		text = "yes"
	case uint64:
		text = count(value)
	case time.Time:
		text = localTime(value)
	case []api.Rule:
		for i, rule := range value {
			rows = append(rows, settingRow{fmt.Sprint(setting.Label, " ", i+1), asJSON(rule)})
		}
	default:
		text = asJSON(value)
	}
	if text != "" {
		rows = append(rows, settingRow{setting.Label, text})
	}
	return rows
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It cannot fail: the value was decoded from JSON.
	return strings.TrimSpace(text.String())
}

// defaultLink has every setting at its default.
func defaultLink() *api.Link {
	link := new(api.Link)
	link.SetSettings(nil)
	return link
}

// settingRows describes the settings that differ from their defaults, except the destination.
func settingRows(link *api.Link) (rows []settingRow) {
	defaults := defaultLink()
	for _, setting := range api.Settings {
		described := describe(setting, link)
		if setting.Name != "long_url" && !slices.Equal(described, describe(setting, defaults)) {
			rows = append(rows, described...)
		}
	}
	return rows
}

// differences names the settings that changed, with their new values.
func differences(before, after *api.Link) string {
	var changed []string
	for _, setting := range api.Settings {
		was, is := describe(setting, before), describe(setting, after)
		for _, row := range is {
			if !slices.Contains(was, row) {
				changed = append(changed, clip(strings.ToLower(row.label)+" "+row.value, 80))
			}
		}
		if len(is) == 0 && len(was) > 0 {
			changed = append(changed, "no "+cmp.Or(setting.Clear, strings.ToLower(setting.Label)))
			continue
		}
		for _, removed := range was[min(len(is), len(was)):] {
			changed = append(changed, "no "+strings.ToLower(removed.label))
		}
	}
	return strings.Join(changed, "; ")
}
