package parse

import (
	"slices"

	"waypost/internal/domain/api"
	pb "waypost/proto"
)

// Value is what a pointer refers to, or the zero value.
func Value[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// EditPatch holds an edit's settings as given. A null clears its setting.
func EditPatch(request Object[api.Edit]) *pb.SettingsPatch {
	edit := &request.Value
	fields := settingsAmong(slices.Concat(request.Set, request.Null))
	return &pb.SettingsPatch{Fields: fields, Values: api.StoredSettings(edit), TtlDays: edit.TTLDays, Password: edit.Password}
}

// NewLinkPatch holds a new link's settings as given. A null is the same as no member.
func NewLinkPatch(request Object[api.NewLink]) *pb.SettingsPatch {
	link := &request.Value
	return &pb.SettingsPatch{Fields: settingsAmong(request.Set), Values: api.StoredSettings(link), TtlDays: link.TTLDays, Password: link.Password}
}

// PortablePatch holds an imported link's settings. A line of Waypost's export names them all, so
// it clears those that it leaves out. A row of any other file names only those that it has.
func PortablePatch(link api.Portable) *pb.SettingsPatch {
	var names []string
	for _, setting := range api.Settings {
		named := link.Format != 0 || setting.Get(&link) != nil
		switch setting.Name {
		case "long_url":
			named = true
		case "ttl_days":
			named = false // A file gives expires_at instead.
		case "password":
			named = named || link.PasswordHash != ""
		}
		if link.Pulled != nil {
			named = slices.Contains(link.Pulled, setting.Name)
		}
		if named {
			names = append(names, setting.Name)
		}
	}
	values := api.StoredSettings(&link)
	values.PasswordHash = link.PasswordHash
	return &pb.SettingsPatch{Fields: settingsAmong(names), Values: values, Password: link.Password}
}

// settingsAmong drops the names that are not settings. It sorts the rest, so that a retry gives the
// same patch in whatever order its members come.
func settingsAmong(names []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool {
		_, isSetting := api.SettingNamed(name)
		return !isSetting
	})
}
