package parse

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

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

// Timestamp is nil for nil.
func Timestamp(at *time.Time) *timestamppb.Timestamp {
	if at == nil {
		return nil
	}
	return timestamppb.New(*at)
}

// EditPatch holds an edit's settings as given. The fields are sorted, so that a retry is the same
// request in whatever order its members come.
func EditPatch(request Object[api.Edit]) *pb.SettingsPatch {
	edit := request.Value
	values := &pb.LinkSettings{
		LongUrl: Value(edit.LongURL), Title: Value(edit.Title), Tags: edit.Tags, ExpiresAt: Timestamp(edit.ExpiresAt),
		DropQuery:      edit.ForwardQuery != nil && !*edit.ForwardQuery,
		RedirectStatus: Value(edit.RedirectStatus), CacheTtlSeconds: Value(edit.CacheTTLSeconds),
		StartsAt: Timestamp(edit.StartsAt), FallbackUrl: Value(edit.FallbackURL), MaxClicks: Value(edit.MaxClicks), Confirm: Value(edit.Confirm),
	}
	if utm := edit.UTM; utm != nil {
		values.Utm = &pb.Utm{Source: utm.Source, Medium: utm.Medium, Campaign: utm.Campaign, Term: utm.Term, Content: utm.Content}
	}
	for _, rule := range edit.Rules {
		values.Rules = append(values.Rules, ruleOf(rule))
	}
	fields := slices.Concat(request.Set, request.Null)
	slices.Sort(fields)
	return &pb.SettingsPatch{Fields: fields, Values: values, TtlDays: edit.TTLDays, Password: edit.Password}
}

func ruleOf(given api.Rule) *pb.Rule {
	rule := &pb.Rule{
		Name: given.Name, Countries: given.Country, Devices: given.Device, Systems: given.OS, Languages: given.Language, Query: given.Query,
		From: Timestamp(given.From), To: Timestamp(given.To), Days: given.Days, Hours: given.Hours, Tz: given.TZ, LongUrl: given.LongURL,
	}
	for _, variant := range given.Split {
		weight := uint32(1)
		if variant.Weight != nil {
			weight = *variant.Weight
		}
		rule.Split = append(rule.Split, &pb.Variant{Name: variant.Name, LongUrl: variant.LongURL, Weight: weight})
	}
	return rule
}

// NewLinkPatch holds a new link's settings as given. A null is the same as no member.
func NewLinkPatch(request Object[api.NewLink]) *pb.SettingsPatch {
	link := request.Value
	request.Null = nil
	return EditPatch(Part(request, api.Edit{
		LongURL: &link.LongURL, Title: &link.Title, Tags: link.Tags,
		TTLDays: link.TTLDays, ExpiresAt: link.ExpiresAt, ForwardQuery: link.ForwardQuery,
		RedirectStatus: link.RedirectStatus, CacheTTLSeconds: link.CacheTTLSeconds, Options: link.Options,
	}, "alias", "domain", "code_style", "reuse"))
}

// PortablePatch holds an imported link's settings. An export's line names them all, and another
// file's row only those that it has a value for.
func PortablePatch(link api.Portable) *pb.SettingsPatch {
	request := Object[api.Edit]{Value: api.Edit{
		LongURL: &link.LongURL, Title: &link.Title, Tags: link.Tags, ExpiresAt: link.ExpiresAt, ForwardQuery: link.ForwardQuery,
		RedirectStatus: link.RedirectStatus, CacheTTLSeconds: link.CacheTTLSeconds, Options: link.Options,
	}}
	for name, given := range map[string]bool{
		"long_url": true, "title": link.Title != "", "tags": link.Tags != nil, "expires_at": link.ExpiresAt != nil,
		"forward_query": link.ForwardQuery != nil, "redirect_status": link.RedirectStatus != nil, "cache_ttl_seconds": link.CacheTTLSeconds != nil,
		"starts_at": link.StartsAt != nil, "fallback_url": link.FallbackURL != nil, "utm": link.UTM != nil, "max_clicks": link.MaxClicks != nil,
		"password": link.Password != nil || link.PasswordHash != "", "confirm": link.Confirm != nil, "rules": link.Rules != nil,
	} {
		if given || link.Format != 0 {
			request.Set = append(request.Set, name)
		}
	}
	patch := EditPatch(request)
	patch.Values.PasswordHash = link.PasswordHash
	return patch
}
