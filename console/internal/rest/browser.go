package rest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"waypost/console/internal/parse"
	"waypost/internal/base/proxy"
	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
)

// Browser is a request about a session. Such routes serve only the dashboard, so the API's description
// leaves them out, and the caller need not be signed in.
type Browser struct {
	W http.ResponseWriter
	R *http.Request
	// HTTPS keeps the cookies from plain HTTP.
	HTTPS bool
	api   *API
}

// AddSessionRoute serves a route that answers for itself, unless it fails.
func (a *API) AddSessionRoute(pattern string, handle func(context.Context, Browser) error) {
	a.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := handle(r.Context(), Browser{W: w, R: r, HTTPS: isHTTPS(r), api: a}); err != nil {
			a.refusalOf(r.Context(), err).write(w)
		}
	})
}

// ReadForm reads a small JSON body that one of the dashboard's own pages has sent.
func ReadForm[T any](ctx context.Context, b Browser) (form T, _ error) {
	if err := b.CheckOwnPage(); err != nil {
		return form, err
	}
	source := &bodyReader{ctx: ctx, w: b.W, body: b.R.Body, left: readTimeout}
	body, err := io.ReadAll(io.LimitReader(source, smallBytes+1))
	if err != nil {
		return form, err
	}
	if len(body) > smallBytes {
		return form, problem.New(http.StatusRequestEntityTooLarge, "body", "the body is larger than the limit of %d KiB", smallBytes>>10)
	}
	object, err := parse.JSON[T](body)
	return object.Value, err
}

// CheckOwnPage refuses a request that another site's page can have sent.
func (b Browser) CheckOwnPage() error { return checkOwnPage(b.R) }

// Who is the principal of the request's key, or without one of its session.
func (b Browser) Who() (access.Principal, error) { return b.api.authorize(b.R, access.EndSession) }

// Session is the principal of the request's cookie, whoever its tab shows as signed in.
func (b Browser) Session() (access.Principal, error) {
	cookie, err := b.R.Cookie(b.api.cookie)
	if err != nil {
		return access.Principal{}, problem.New(http.StatusUnauthorized, "", "this browser is not signed in")
	}
	return b.api.resume(b.R.Context(), cookie.Value)
}

// Network is the caller's address, or for IPv6 the /64 that one caller commonly has.
func (b Browser) Network() string {
	peer, _ := netip.ParseAddrPort(b.R.RemoteAddr)
	header, format := "X-Forwarded-For", proxy.ForwardedFor
	if strings.EqualFold(b.api.addressHeader, "Forwarded") {
		header, format = "Forwarded", proxy.Forwarded
	}
	lines := [][]byte{[]byte(strings.Join(b.R.Header.Values(header), ","))}
	address := b.api.proxies.Visitor(peer.Addr().Unmap(), format, lines)
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network.String()
}

// Answer writes a JSON document.
func (b Browser) Answer(document any) {
	b.W.Header().Set("Content-Type", jsonType)
	_ = json.NewEncoder(b.W).Encode(document) // fails only if the caller has gone
}

// SetSession has the browser keep a session's token. A time in the past drops it.
func (b Browser) SetSession(token string, until time.Time) {
	http.SetCookie(b.W, &http.Cookie{
		Name: b.api.cookie, Value: token, Path: "/", MaxAge: max(int(time.Until(until).Round(time.Second).Seconds()), -1),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: b.HTTPS,
	})
}

// isHTTPS also tells of HTTPS that a proxy has ended. A caller who lies about it misleads only themselves.
func isHTTPS(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") || r.Header.Get("X-Forwarded-Proto") == "https"
}

// ConsoleURL is this server's address as the caller knows it, for the links that an answer gives them.
func ConsoleURL(ctx context.Context) string { return consoleURL(exchangeOf(ctx).r) }

// ConsoleURL is the same for a request about a session.
func (b Browser) ConsoleURL() string { return consoleURL(b.R) }

func consoleURL(r *http.Request) string {
	if isHTTPS(r) {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
