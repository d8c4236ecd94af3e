package console

import (
	"net/url"
	"strings"
	"time"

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

// linkAt is the link as an event left it. at is the time that decides whether it has expired.
func (c *Console) linkAt(event *pb.LinkEvent, at time.Time) api.Link {
	code := c.codeOf(link.KeyOf(event.GetKey()))
	shown := api.Link{
		ShortURL: code.ShortURL, Code: code.Code, Domain: code.Domain, Owner: event.GetOwner(),
		Deleted: event.GetDeleted(), Erased: link.Erased(event), Expired: link.Expired(event, at), ImportedClicks: event.GetImportedClicks(),
		Version: event.GetVersion(), HomeRegion: c.mesh.RegionName(event.GetOrigin()),
		CreatedAt: event.GetCreatedAt().AsTime(), UpdatedAt: event.GetAt().AsTime(),
	}
	shown.SetSettings(event.GetSettings())
	return shown
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// currentLink is the link as it is now, with the block or blocklist entry that stops it, if any.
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
