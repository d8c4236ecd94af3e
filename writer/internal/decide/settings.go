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

	"waypost/internal/domain/api"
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
	// maxUses is the limit of max_clicks. Each use is a row under one key of the link store.
	maxUses       = 1_000_000
	maxTTLDays    = 36500
	maxValueBytes = 256
	// maxSettingsBytes keeps a whole event within one NATS message.
	maxSettingsBytes = 850 << 10
)

// patched returns a copy of the current settings with the patch checked and applied.
func (c Context) patched(current *pb.LinkSettings, patch *pb.SettingsPatch) (*pb.LinkSettings, error) {
	settings := &pb.LinkSettings{}
	proto.Merge(settings, current)
	for _, field := range patch.GetFields() {
		setting, known := api.SettingNamed(field)
		if !known {
			return nil, problem.Invalid(field, "%s is not a setting that this version knows", field)
		}
		setting.Copy(settings, patch.GetValues())
		if err := c.checkSetting(field, settings, patch); err != nil {
			return nil, err
		}
	}
	start, end := settings.GetStartsAt(), settings.GetExpiresAt()
	switch {
	case settings.GetLongUrl() == "":
		return nil, problem.Invalid("long_url", "long_url is required")
	case start != nil && end != nil && !start.AsTime().Before(end.AsTime()):
		return nil, problem.Invalid("starts_at", "starts_at must be before expires_at")
	case proto.Size(settings) > maxSettingsBytes:
		return nil, problem.Invalid("rules", "the link's settings together are larger than the limit of %d KiB", maxSettingsBytes>>10)
	}
	return settings, nil
}

// checkSetting validates a setting that was just copied from the patch, and replaces it with the
// form to store. A setting without a case here is stored as given.
func (c Context) checkSetting(field string, s *pb.LinkSettings, patch *pb.SettingsPatch) (err error) {
	switch field {
	case "long_url":
		s.LongUrl, err = c.destination(field, s.GetLongUrl())
	case "title":
		s.Title = strings.TrimSpace(s.GetTitle())
		if len(s.GetTitle()) > maxTitleBytes {
			return problem.Invalid(field, "title is longer than the limit of %d bytes", maxTitleBytes)
		}
	case "tags":
		s.Tags, err = checkTags(s.GetTags())
	case "expires_at", "ttl_days":
		s.ExpiresAt, err = c.expiry(patch)
	case "redirect_status":
		if !slices.Contains([]uint32{0, 301, 302, 307, 308}, s.GetRedirectStatus()) {
			return problem.Invalid(field, "redirect_status must be 301, 302, 307 or 308")
		}
	case "cache_ttl_seconds":
		if s.GetCacheTtlSeconds() > maxCacheSeconds {
			return problem.Invalid(field, "cache_ttl_seconds must be from 0 to %d (30 days)", maxCacheSeconds)
		}
	case "starts_at":
		if s.GetStartsAt() != nil && !s.GetStartsAt().IsValid() {
			return problem.Invalid(field, "starts_at is not between the years 1 and 9999")
		}
	case "fallback_url":
		s.FallbackUrl, err = c.optionalDestination(field, s.GetFallbackUrl())
	case "utm":
		s.Utm, err = checkUTM(s.GetUtm())
	case "card":
		s.Card, err = c.checkCard(s.GetCard())
	case "password":
		s.PasswordHash, err = c.passwordHash(patch)
	case "max_clicks":
		if s.GetMaxClicks() > maxUses {
			return problem.Invalid(field, "max_clicks is above the limit of %d", maxUses)
		}
	case "rules":
		s.Rules, err = c.checkRules(s.GetRules())
	}
	return err
}

// passwordHash is the hash of a new password, or the one that an import brings, or "" for none.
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
		*value = strings.TrimSpace(*value)
		if len(*value) > maxValueBytes || strings.ContainsFunc(*value, unicode.IsControl) {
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

// destination normalizes a URL, and refuses one that could loop or that the host lists forbid.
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

// checkTags keeps the first spelling of tags that differ only in letter case.
func checkTags(given []string) ([]string, error) {
	var tags []string
	seen := map[string]bool{}
	for _, tag := range given {
		tag = norm.NFC.String(strings.TrimSpace(tag))
		switch {
		case tag == "":
			return nil, problem.Invalid("tags", "a tag is empty")
		case len(tag) > maxTagBytes:
			return nil, problem.Invalid("tags", "a tag is longer than the limit of %d bytes", maxTagBytes)
		case strings.ContainsFunc(tag, unicode.IsControl):
			return nil, problem.Invalid("tags", "the tag %q holds a control character", tag)
		case !seen[api.FoldTag(tag)]:
			seen[api.FoldTag(tag)] = true
			tags = append(tags, tag)
		}
	}
	if len(tags) > maxTags {
		return nil, problem.Invalid("tags", "there are %d tags, and the limit is %d", len(tags), maxTags)
	}
	return tags, nil
}

// expiry works out the expiry from ttl_days or expires_at. Only an import can bring a past one.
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
