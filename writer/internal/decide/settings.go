package decide

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	"waypost/internal/domain/password"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	maxTitleBytes   = 1024
	maxTags         = 50
	maxTagBytes     = 64
	maxCacheSeconds = 30 * 24 * 60 * 60
	// maxUses bounds the rows under one key of the link store.
	maxUses       = 1_000_000
	maxTTLDays    = 36500
	maxValueBytes = 256
	// maxSettingsBytes leaves an event room within a NATS message.
	maxSettingsBytes = 850 << 10
)

// patched is the settings with the patch's fields checked and changed.
func (c Context) patched(current *pb.LinkSettings, patch *pb.SettingsPatch) (*pb.LinkSettings, error) {
	settings, given := &pb.LinkSettings{}, patch.GetValues()
	proto.Merge(settings, current)
	for _, field := range patch.GetFields() {
		var err error
		switch field {
		case "long_url":
			settings.LongUrl, err = c.destination(field, given.GetLongUrl())
		case "title":
			if settings.Title = strings.TrimSpace(given.GetTitle()); len(settings.Title) > maxTitleBytes {
				err = problem.Invalid(field, "title is longer than the limit of %d bytes", maxTitleBytes)
			}
		case "tags":
			settings.Tags, err = checkTags(given.GetTags())
		case "expires_at", "ttl_days":
			settings.ExpiresAt, err = c.expiry(patch)
		case "forward_query":
			settings.DropQuery = given.GetDropQuery()
		case "redirect_status":
			if settings.RedirectStatus = given.GetRedirectStatus(); !slices.Contains([]uint32{0, 301, 302, 307, 308}, settings.RedirectStatus) {
				err = problem.Invalid(field, "redirect_status must be 301, 302, 307 or 308")
			}
		case "cache_ttl_seconds":
			if settings.CacheTtlSeconds = given.GetCacheTtlSeconds(); settings.CacheTtlSeconds > maxCacheSeconds {
				err = problem.Invalid(field, "cache_ttl_seconds must be from 0 to %d (30 days)", maxCacheSeconds)
			}
		case "starts_at":
			if settings.StartsAt = given.GetStartsAt(); settings.StartsAt != nil && !settings.StartsAt.IsValid() {
				err = problem.Invalid(field, "starts_at is not between the years 1 and 9999")
			}
		case "fallback_url":
			settings.FallbackUrl, err = c.optionalDestination(field, given.GetFallbackUrl())
		case "utm":
			settings.Utm, err = checkUTM(given.GetUtm())
		case "password":
			settings.PasswordHash, err = c.passwordHash(patch)
		case "max_clicks":
			if settings.MaxClicks = given.GetMaxClicks(); settings.MaxClicks > maxUses {
				err = problem.Invalid(field, "max_clicks is above the limit of %d", maxUses)
			}
		case "confirm":
			settings.Confirm = given.GetConfirm()
		case "rules":
			settings.Rules, err = c.checkRules(given.GetRules())
		default:
			err = problem.Invalid(field, "%s is not a setting that this version knows", field)
		}
		if err != nil {
			return nil, err
		}
	}
	switch start, end := settings.GetStartsAt(), settings.GetExpiresAt(); {
	case settings.GetLongUrl() == "":
		return nil, problem.Invalid("long_url", "long_url is required")
	case start != nil && end != nil && !start.AsTime().Before(end.AsTime()):
		return nil, problem.Invalid("starts_at", "starts_at must be before expires_at")
	case proto.Size(settings) > maxSettingsBytes:
		return nil, problem.Invalid("rules", "the link's settings together are larger than the limit of %d KiB", maxSettingsBytes>>10)
	}
	return settings, nil
}

func (c Context) passwordHash(patch *pb.SettingsPatch) (string, error) {
	hash := patch.GetValues().GetPasswordHash()
	switch {
	case patch.Password != nil:
		return c.PasswordHash, nil
	case hash != "" && !password.IsHash(hash):
		return "", problem.Invalid("password_hash", "password_hash is not as Waypost's export writes it")
	}
	return hash, nil
}

func checkUTM(given *pb.Utm) (*pb.Utm, error) {
	utm := proto.CloneOf(cmp.Or(given, &pb.Utm{}))
	for _, value := range []*string{&utm.Source, &utm.Medium, &utm.Campaign, &utm.Term, &utm.Content} {
		if *value = strings.TrimSpace(*value); len(*value) > maxValueBytes || strings.ContainsFunc(*value, unicode.IsControl) {
			return nil, problem.Invalid("utm", "a utm field is at most %d bytes, with no control characters", maxValueBytes)
		}
	}
	if proto.Size(utm) == 0 {
		return nil, nil
	}
	return utm, nil
}

func (c Context) optionalDestination(field, given string) (string, error) {
	if given == "" {
		return "", nil
	}
	return c.destination(field, given)
}

func (c Context) destination(field, given string) (string, error) {
	location, err := c.Policy.Normalize(given)
	if err != nil {
		return "", problem.Invalid(field, "%s %v", field, err)
	}
	if host := link.HostOf(location); host != link.DefaultDomain && c.Domains[host] != nil {
		return "", problem.Invalid(field, "%s is on this service's own short domain, so it could loop", field)
	}
	if refusal := c.Lists.Refusal(location); refusal != "" {
		return "", problem.Invalid(field, "%s %s", field, refusal)
	}
	return location, nil
}

func checkTags(given []string) ([]string, error) {
	if len(given) > maxTags {
		return nil, problem.Invalid("tags", "there are %d tags, and the limit is %d", len(given), maxTags)
	}
	var tags []string
	for _, tag := range given {
		switch tag = norm.NFC.String(strings.TrimSpace(tag)); {
		case tag == "":
			return nil, problem.Invalid("tags", "a tag is empty")
		case len(tag) > maxTagBytes:
			return nil, problem.Invalid("tags", "a tag is longer than the limit of %d bytes", maxTagBytes)
		case strings.ContainsFunc(tag, unicode.IsControl):
			return nil, problem.Invalid("tags", "the tag %q holds a control character", tag)
		case !slices.Contains(tags, tag):
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

func (c Context) expiry(patch *pb.SettingsPatch) (*timestamppb.Timestamp, error) {
	at, days := patch.GetValues().GetExpiresAt(), patch.GetTtlDays()
	switch {
	case patch.TtlDays != nil && at != nil:
		return nil, problem.Invalid("ttl_days", "give ttl_days or expires_at, not both")
	case patch.TtlDays != nil && (days < 1 || days > maxTTLDays):
		return nil, problem.Invalid("ttl_days", "ttl_days must be from 1 to %d", maxTTLDays)
	case patch.TtlDays != nil:
		return timestamppb.New(c.Now.Add(time.Duration(days) * 24 * time.Hour)), nil
	case at != nil && !at.AsTime().After(c.Now) && c.imported() == nil:
		return nil, problem.Invalid("expires_at", "expires_at is in the past: it is now %s", c.Now.UTC().Format(time.RFC3339))
	case at != nil && !at.IsValid():
		return nil, problem.Invalid("expires_at", "expires_at is after the year 9999")
	}
	return at, nil
}
