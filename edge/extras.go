package edge

import (
	"net/url"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/agent"
	"waypost/edge/internal/cache"
	"waypost/edge/internal/geo"
	"waypost/edge/internal/page"
	"waypost/edge/internal/rules"
)

// fallbackVariant is the fallback's name in the stats.
const fallbackVariant = "fallback"

var languageHeader = []byte(fasthttp.HeaderAcceptLanguage)

// closed is the page of a link that is outside its time or used up, or nil.
func closed(l *cache.Link, now time.Time) *page.Page {
	switch {
	case l.Expired(now):
		return page.Expired
	case l.Extras == nil:
		return nil
	case l.Extras.Early(now):
		return page.Early
	case l.Extras.UsedUp.Load():
		return page.UsedUp
	}
	return nil
}

// visitWithExtras redirects, or gives the page to show instead.
func (h *handler) visitWithExtras(ctx *fasthttp.RequestCtx, v *visit) *page.Page {
	l, now := v.link, v.click.At
	status, fallbackStatus := l.Status, fasthttp.StatusFound
	if ctx.IsPost() {
		if !l.Extras.Gated() {
			return page.BadMethod
		}
		// A 307 would post the password to the destination.
		status, fallbackStatus = fasthttp.StatusSeeOther, fasthttp.StatusSeeOther
	}
	refusal := closed(l, now)
	if refusal == nil && l.Extras.Gated() {
		if refusal = h.pass(ctx, v); refusal != nil && refusal != page.UsedUp {
			return refusal
		}
	}
	if refusal != nil && l.Extras.Fallback == nil {
		return refusal
	}
	if refusal != nil {
		v.click.Variant = fallbackVariant
		h.send(ctx, v, l.Extras.Fallback, fallbackStatus, 0)
		return nil
	}
	to, facts := &l.Destination, h.factsOf(v, l.Extras.Rules.Needs, ctx.Request.Header.PeekCanonical(languageHeader))
	if choice := l.Extras.Rules.Choose(&facts, nil); choice != nil {
		to, v.click.Variant = &choice.Destination, choice.Variant
	}
	h.send(ctx, v, to, status, l.CacheSeconds(now))
	return nil
}

// factsOf finds out only what the rules need.
func (h *handler) factsOf(v *visit, needs rules.Needs, acceptLanguage []byte) rules.Visit {
	facts := rules.Visit{Query: v.query, At: v.click.At}
	if needs.Country && v.click.Country == (geo.Country{}) {
		v.click.Country = h.countries.LookupNow(v.click.Address)
	}
	if facts.Country = v.click.Country; needs.Agent || needs.Visitor {
		var class agent.Class
		class, facts.Visitor = h.clicks.Identify(&v.click, false)
		facts.Device, facts.OS = class.Device(), class.OS()
	}
	if needs.Language {
		facts.Language = rules.Preferred(acceptLanguage)
	}
	return facts
}

// previewOf never tells more than a visit would.
func previewOf(l *cache.Link, code string, now time.Time) *page.Page {
	onward, urls, refusal := "/"+url.PathEscape(code), []string{string(l.Destination.URL())}, closed(l, now)
	switch x := l.Extras; {
	case refusal != nil && x != nil && x.Fallback != nil:
		urls[0] = string(x.Fallback.URL())
	case refusal != nil:
		return refusal
	case x != nil && (x.PasswordHash != "" || x.Limited):
		return page.Private
	case x != nil:
		choices, passable := x.Rules.Public(now)
		if !passable {
			urls = nil
		}
		for _, choice := range choices {
			if to := string(choice.Destination.URL()); !slices.Contains(urls, to) {
				urls = append(urls, to)
			}
		}
	}
	return page.Preview(onward, urls)
}
