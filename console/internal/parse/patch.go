package parse

import (
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/api"
	pb "waypost/proto"
)

// EditPatch holds an edit's settings as given. The fields are sorted, so that a retry is the same
// request in whatever order its members come.
func EditPatch(request Object[api.Edit]) *pb.SettingsPatch {
	edit := request.Value
	values := &pb.LinkSettings{Tags: edit.Tags, DropQuery: edit.ForwardQuery != nil && !*edit.ForwardQuery}
	if edit.LongURL != nil {
		values.LongUrl = *edit.LongURL
	}
	if edit.Title != nil {
		values.Title = *edit.Title
	}
	if edit.RedirectStatus != nil {
		values.RedirectStatus = *edit.RedirectStatus
	}
	if edit.CacheTTLSeconds != nil {
		values.CacheTtlSeconds = *edit.CacheTTLSeconds
	}
	if edit.ExpiresAt != nil {
		values.ExpiresAt = timestamppb.New(*edit.ExpiresAt)
	}
	fields := slices.Concat(request.Set, request.Null)
	slices.Sort(fields)
	return &pb.SettingsPatch{Fields: fields, Values: values, TtlDays: edit.TTLDays}
}

// NewLinkPatch holds a new link's settings as given. A null is the same as no member.
func NewLinkPatch(request Object[api.NewLink]) *pb.SettingsPatch {
	link := request.Value
	return EditPatch(Object[api.Edit]{
		Set: slices.DeleteFunc(slices.Clone(request.Set), func(name string) bool { return name == "alias" || name == "domain" }),
		Value: api.Edit{
			LongURL: &link.LongURL, Title: &link.Title, Tags: link.Tags,
			TTLDays: link.TTLDays, ExpiresAt: link.ExpiresAt, ForwardQuery: link.ForwardQuery,
			RedirectStatus: link.RedirectStatus, CacheTTLSeconds: link.CacheTTLSeconds,
		},
	})
}
