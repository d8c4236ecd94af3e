package edge

import (
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/clicks"
	"waypost/edge/internal/geo"
	"waypost/internal/base/proxy"
	"waypost/internal/domain/agent"
)

var (
	forwardedForHeader = []byte(fasthttp.HeaderXForwardedFor)
	forwardedHeader    = []byte(fasthttp.HeaderForwarded)
)

// visitors reads from a request who made it.
type visitors struct {
	proxies proxy.Trusted
	// Only one header is read, since a proxy passes the other on with whatever the visitor put there.
	addressHeader string
	addressFormat proxy.Format
	countryHeader []byte
	logger        *slog.Logger
	warnOnce      sync.Once
}

func newVisitors(config Config) *visitors {
	v := &visitors{
		proxies: config.TrustedProxies, logger: config.Logger,
		addressHeader: fasthttp.HeaderXForwardedFor, addressFormat: proxy.ForwardedFor,
		countryHeader: fasthttp.AppendNormalizedHeaderKey(nil, config.CountryHeader),
	}
	if strings.EqualFold(config.AddressHeader, fasthttp.HeaderForwarded) {
		v.addressHeader = fasthttp.HeaderForwarded
		v.addressFormat = proxy.Forwarded
	}
	return v
}

// describe fills in what the request says about a click. It is on the path of every redirect, and must not allocate.
func (v *visitors) describe(ctx *fasthttp.RequestCtx, click *clicks.Click) {
	header := &ctx.Request.Header
	click.Agent = header.UserAgent()
	click.Referrer = header.Referer()
	click.Hints = agent.HintsOf(header)
	address, proxied := v.addressOf(ctx)
	click.Address = address
	if proxied && len(v.countryHeader) > 0 {
		click.Country = geo.ParseCountry(header.PeekCanonical(v.countryHeader))
	}
}

// addressOf gives the visitor's address, and whether the request came through a trusted proxy.
func (v *visitors) addressOf(ctx *fasthttp.RequestCtx) (address netip.Addr, proxied bool) {
	header, peer := &ctx.Request.Header, peerOf(ctx)
	if v.proxies.Has(peer) {
		return v.proxies.Visitor(peer, v.addressFormat, header.PeekAll(v.addressHeader)), true
	}
	if len(header.PeekCanonical(forwardedForHeader)) > 0 || len(header.PeekCanonical(forwardedHeader)) > 0 {
		v.warnOnce.Do(v.warnOfUntrustedProxy)
	}
	return peer, false
}

func (v *visitors) warnOfUntrustedProxy() {
	v.logger.Warn("ignoring X-Forwarded-For and Forwarded from a peer that is not trusted: if Waypost is behind a proxy, " +
		"name it in --trusted-proxies, or all visitors will seem to have its address")
}

func peerOf(ctx *fasthttp.RequestCtx) netip.Addr {
	var peer netip.Addr
	if tcp, ok := ctx.RemoteAddr().(*net.TCPAddr); ok {
		peer, _ = netip.AddrFromSlice(tcp.IP)
	}
	return peer.Unmap()
}
