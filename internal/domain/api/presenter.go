package api

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Presenter shows links as people see them.
type Presenter struct {
	// Base is what the default domain's short URLs begin with.
	Base *url.URL

	regionName func(id uint32) string
}

// NewPresenter refuses a base URL without a host.
func NewPresenter(baseURL string, regionName func(id uint32) string) (*Presenter, error) {
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	if err != nil || base.Host == "" {
		return nil, fmt.Errorf("the base URL %q must look like https://go.example", baseURL)
	}
	return &Presenter{Base: base, regionName: regionName}, nil
}

// HostOf is a domain's name for people. Every domain has the base URL's scheme and port.
func (p *Presenter) HostOf(domain string) string {
	if domain == link.DefaultDomain {
		return p.Base.Host
	}
	return domain
}

// CodeOf is a key as people see it.
func (p *Presenter) CodeOf(key link.Key) Code {
	authority := p.HostOf(key.Domain)
	if key.Domain != link.DefaultDomain && p.Base.Port() != "" {
		authority += ":" + p.Base.Port()
	}
	return Code{ShortURL: p.Base.Scheme + "://" + authority + link.Path(key.Code), Code: key.Code, Domain: p.HostOf(key.Domain)}
}

// LinkAt is the link as an event left it. at is the time that decides whether it has expired.
func (p *Presenter) LinkAt(event *pb.LinkEvent, at time.Time) Link {
	code := p.CodeOf(link.KeyOf(event.GetKey()))
	shown := Link{
		ShortURL: code.ShortURL, Code: code.Code, Domain: code.Domain, Owner: event.GetOwner(),
		Deleted: event.GetDeleted(), Erased: link.Erased(event), Expired: link.Expired(event, at), ImportedClicks: event.GetImportedClicks(),
		Version: event.GetVersion(), HomeRegion: p.regionName(event.GetOrigin()),
		CreatedAt: event.GetCreatedAt().AsTime(), UpdatedAt: event.GetAt().AsTime(),
	}
	shown.SetSettings(event.GetSettings())
	return shown
}
