package console

import (
	"net/url"
	"strings"
	"time"

	"waypost/internal/api"
	"waypost/internal/link"
	pb "waypost/proto"
)

// linkAt is a link as an event left it, with its expiry judged at a time.
func (c *Console) linkAt(event *pb.LinkEvent, at time.Time) api.Link {
	settings, code := event.GetSettings(), event.GetKey().GetCode()
	shown := api.Link{
		ShortURL: c.base.String() + "/" + url.PathEscape(code), Code: code, Domain: c.base.Host,
		LongURL: settings.GetLongUrl(), Title: settings.GetTitle(), Tags: append([]string{}, settings.GetTags()...),
		ForwardQuery: !settings.GetDropQuery(), Owner: event.GetOwner(),
		RedirectStatus: uint32(link.RedirectStatus(event)), CacheTTLSeconds: settings.GetCacheTtlSeconds(),
		Deleted: event.GetDeleted(), Expired: link.Expired(event, at),
		Version: event.GetVersion(), HomeRegion: c.mesh.RegionName(event.GetOrigin()),
		CreatedAt: event.GetCreatedAt().AsTime(), UpdatedAt: event.GetAt().AsTime(),
	}
	if expiry := settings.GetExpiresAt(); expiry != nil {
		shown.ExpiresAt = new(expiry.AsTime())
	}
	return shown
}

// currentLink adds the blocks in force, with the latest one's reason.
func (c *Console) currentLink(event *pb.LinkEvent) api.Link {
	shown := c.linkAt(event, time.Now())
	if blocks := c.control.Blocks(link.KeyOf(event.GetKey())); len(blocks) > 0 {
		shown.Blocked, shown.BlockReason = true, blocks[len(blocks)-1].Reason
	}
	return shown
}

// enumName is the API's spelling of a protobuf constant: SCOPE_READ is "read".
func enumName(value interface{ String() string }) string {
	_, name, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(name)
}
