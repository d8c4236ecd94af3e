package console

import (
	"net/url"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/console/internal/parse"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// hostOf is a domain's name for people. Every domain has the base URL's scheme and port.
func (c *Console) hostOf(domain string) string {
	if domain == link.DefaultDomain {
		return c.base.Host
	}
	return domain
}

func (c *Console) codeOf(key link.Key) api.Code {
	authority := c.hostOf(key.Domain)
	if key.Domain != link.DefaultDomain && c.base.Port() != "" {
		authority += ":" + c.base.Port()
	}
	return api.Code{ShortURL: c.base.Scheme + "://" + authority + "/" + url.PathEscape(key.Code), Code: key.Code, Domain: c.hostOf(key.Domain)}
}

// linkAt is a link as an event left it, with its expiry judged at a time.
func (c *Console) linkAt(event *pb.LinkEvent, at time.Time) api.Link {
	settings, code := event.GetSettings(), c.codeOf(link.KeyOf(event.GetKey()))
	options := optionsOf(settings)
	return api.Link{
		ShortURL: code.ShortURL, Code: code.Code, Domain: code.Domain,
		LongURL: settings.GetLongUrl(), Title: settings.GetTitle(), Tags: append([]string{}, settings.GetTags()...),
		ExpiresAt: timeOf(settings.GetExpiresAt()), ForwardQuery: !settings.GetDropQuery(), Owner: event.GetOwner(),
		RedirectStatus: uint32(link.RedirectStatus(event)), CacheTTLSeconds: settings.GetCacheTtlSeconds(),
		StartsAt: options.StartsAt, FallbackURL: options.FallbackURL, UTM: parse.Value(options.UTM), MaxClicks: options.MaxClicks,
		HasPassword: settings.GetPasswordHash() != "", Confirm: settings.GetConfirm(), Rules: append([]api.Rule{}, options.Rules...),
		Deleted: event.GetDeleted(), Erased: link.Erased(event), Expired: link.Expired(event, at), ImportedClicks: event.GetImportedClicks(),
		Version: event.GetVersion(), HomeRegion: c.mesh.RegionName(event.GetOrigin()),
		CreatedAt: event.GetCreatedAt().AsTime(), UpdatedAt: event.GetAt().AsTime(),
	}
}

// optionsOf leaves the password out.
func optionsOf(settings *pb.LinkSettings) api.Options {
	options := api.Options{
		StartsAt: timeOf(settings.GetStartsAt()), FallbackURL: unlessZero(settings.GetFallbackUrl()),
		MaxClicks: unlessZero(settings.GetMaxClicks()), Confirm: unlessZero(settings.GetConfirm()),
	}
	if utm := settings.GetUtm(); utm != nil {
		options.UTM = &api.UTM{Source: utm.GetSource(), Medium: utm.GetMedium(), Campaign: utm.GetCampaign(), Term: utm.GetTerm(), Content: utm.GetContent()}
	}
	for _, r := range settings.GetRules() {
		rule := api.Rule{
			Name: r.GetName(), Country: r.GetCountries(), Device: r.GetDevices(), OS: r.GetSystems(), Language: r.GetLanguages(), Query: r.GetQuery(),
			From: timeOf(r.GetFrom()), To: timeOf(r.GetTo()), Days: r.GetDays(), Hours: r.GetHours(), TZ: r.GetTz(), LongURL: r.GetLongUrl(),
		}
		for _, variant := range r.GetSplit() {
			rule.Split = append(rule.Split, api.Variant{Name: variant.GetName(), LongURL: variant.GetLongUrl(), Weight: new(variant.GetWeight())})
		}
		options.Rules = append(options.Rules, rule)
	}
	return options
}

func timeOf(at *timestamppb.Timestamp) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.AsTime())
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// currentLink adds what stops the link, if anything does.
func (c *Console) currentLink(event *pb.LinkEvent) api.Link {
	shown := c.linkAt(event, time.Now())
	if shown.Erased {
		return shown
	}
	shown.BlockReason, shown.Blocked = c.control.Stopped(link.KeyOf(event.GetKey()), event.GetOwner())
	if refusal := c.lists.Refusal(link.Destinations(event.GetSettings())...); refusal != "" && !shown.Blocked {
		shown.BlockReason, shown.Blocked = "it "+refusal, true
	}
	return shown
}

// enumName is the API's spelling of a protobuf constant: SCOPE_READ is "read".
func enumName(value interface{ String() string }) string {
	_, name, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(name)
}
