package api

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	pb "waypost/proto"
)

// FieldChange is one value that differs between two versions of a link.
type FieldChange struct {
	Field  string `json:"field" example:"rules[0].split[1].long_url" doc:"The value's path in the link. A rule or variant that was added or removed is one change, under its place in the version that has it."`
	Before any    `json:"before" doc:"The value in the version before, or null if there was none. For password, whether there was one."`
	After  any    `json:"after" doc:"The value in this version, or null if there is none. For password, whether there is one: true to true is a new password."`
}

// ChangeName is the API's word for the kind of change that an event made.
func ChangeName(event *pb.LinkEvent) string {
	if event.GetChange() == pb.Change_CHANGE_HANDED_OVER {
		return "edited" // Generated clients refuse a word that their description lacks. Changes names the owners.
	}
	return strings.ToLower(strings.TrimPrefix(event.GetChange().String(), "CHANGE_"))
}

// Changes lists what differs between two states of a link, in the order of Settings. A nil before
// stands for a link with every setting at its default.
func Changes(before, after *pb.LinkEvent) []FieldChange {
	var was, is Link
	was.SetSettings(before.GetSettings())
	is.SetSettings(after.GetSettings())
	changes := changeList{}
	for _, setting := range Settings {
		switch {
		case setting.Name == "password":
			if before.GetSettings().GetPasswordHash() != after.GetSettings().GetPasswordHash() {
				changes.add(setting.Name, was.HasPassword, is.HasPassword)
			}
		case !setting.InputOnly:
			changes.compare(setting.Name, fieldNamed(&was, setting.Name), fieldNamed(&is, setting.Name))
		}
	}
	if before != nil && before.GetOwner() != after.GetOwner() {
		changes.add("owner", before.GetOwner(), after.GetOwner())
	}
	if before.GetImportedClicks() != after.GetImportedClicks() {
		changes.add("imported_clicks", before.GetImportedClicks(), after.GetImportedClicks())
	}
	if before.GetPulled().GetCount() != after.GetPulled().GetCount() {
		changes.add("imported_visits", before.GetPulled().GetCount(), after.GetPulled().GetCount())
	}
	if before.GetDeleted() != after.GetDeleted() {
		changes.add("deleted", before.GetDeleted(), after.GetDeleted())
	}
	return changes
}

type changeList []FieldChange

func (c *changeList) add(path string, before, after any) {
	*c = append(*c, FieldChange{Field: path, Before: before, After: after})
}

// compare descends into structs and lists of structs. Any other value, such as a list of tags, changes as a whole.
func (c *changeList) compare(path string, before, after reflect.Value) {
	switch t := before.Type(); {
	case same(before, after):
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		for i := range t.NumField() {
			name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ",")
			c.compare(path+"."+name, before.Field(i), after.Field(i))
		}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		c.compareItems(path, before, after)
	default:
		c.add(path, valueOrNil(before), valueOrNil(after))
	}
}

// compareItems skips the items that both lists end with, so that inserting one does not report all after it as changed.
func (c *changeList) compareItems(path string, before, after reflect.Value) {
	beforeEnd, afterEnd := before.Len(), after.Len()
	for beforeEnd > 0 && afterEnd > 0 && same(before.Index(beforeEnd-1), after.Index(afterEnd-1)) {
		beforeEnd--
		afterEnd--
	}
	for i := range max(beforeEnd, afterEnd) {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		switch {
		case i >= beforeEnd:
			c.add(itemPath, nil, after.Index(i).Interface())
		case i >= afterEnd:
			c.add(itemPath, before.Index(i).Interface(), nil)
		default:
			c.compare(itemPath, before.Index(i), after.Index(i))
		}
	}
}

func same(a, b reflect.Value) bool { return reflect.DeepEqual(valueOrNil(a), valueOrNil(b)) }

// valueOrNil gives nil for a nil pointer, and for an empty text, list or map.
func valueOrNil(value reflect.Value) any {
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			return nil
		}
		return value.Elem().Interface()
	case reflect.String, reflect.Slice, reflect.Map:
		if value.Len() == 0 {
			return nil
		}
	}
	return value.Interface()
}
