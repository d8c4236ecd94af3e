// Package page holds every answer that is not a redirect, as HTML for browsers and as plain text
// for the rest.
package page

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"strings"

	"github.com/valyala/fasthttp"
)

//go:embed page.html
var source string

//go:embed form.js
var formScript string

var (
	layout = template.Must(template.New("page").Funcs(template.FuncMap{
		"formScript": func() template.JS { return template.JS(formScript) },
	}).Parse(source))

	formScriptHash = sha256.Sum256([]byte(formScript))
	securityPolicy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; script-src 'sha256-" +
		base64.StdEncoding.EncodeToString(formScriptHash[:]) + "'"
)

// The pages.
var (
	Home        = newPage(200, "This address serves short links", "To follow one, open the whole link that you were given.")
	BadRequest  = newPage(400, "This request cannot be read", "It is not valid HTTP.")
	NotFound    = newPage(404, "This link does not exist", "Check it for typing mistakes, or ask whoever sent it.")
	Early       = newPage(404, "This link is not active yet", "Try again later.")
	UsedUp      = newPage(410, "This link has been used up", "Ask whoever sent it for a new one.")
	Guessing    = newPage(429, "Too many wrong passwords", "Wait a minute, then try again.")
	Private     = newPage(200, "This link does not show where it leads", "It has a password, or can be opened only a few times.")
	BadMethod   = newPage(405, "This method is not allowed", "Short links answer GET and HEAD. The API has an address of its own.")
	TooSlow     = newPage(408, "This request took too long to arrive", "Try again.")
	Deleted     = newPage(410, "This link was deleted", "Ask whoever sent it for a new one.")
	Expired     = newPage(410, "This link has expired", "Ask whoever sent it for a new one.")
	Blocked     = newPage(410, "This link was blocked", "The operator of this service has turned it off.")
	BodyTooBig  = newPage(413, "This request is too large", "Short links take no request body. The API has an address of its own.")
	Scanning    = newPage(429, "Too many unknown links", "Your network has asked for many links that do not exist. Try again in a moment.")
	HeadTooBig  = newPage(431, "This request is too large", "Its address and headers exceed 32 KiB. Clearing this site's cookies may help.")
	Broken      = newPage(500, "Something went wrong", "The fault is ours. Try again in a moment.")
	Unavailable = newPage(503, "This link cannot be looked up right now", "Try again in a moment.")
)

// Page is a prepared answer.
type Page struct {
	Status        int
	Title, Advice string
	// Form is "button" or "password" on a page that posts to its own address, with Referrer.
	Form, Referrer string
	// Ticket tells this showing of a form from every other, so that a double click can be recognised.
	Ticket string
	// URLs are shown as text, and Onward is the short link that leads to them.
	URLs   []string
	Onward string

	// text is nil on a page that is HTML for everyone.
	html, text []byte
	textType   string
}

func newPage(status int, title, advice string) *Page {
	return (&Page{Status: status, Title: title, Advice: advice}).render()
}

// HomeAway is for a limited link whose home region does not answer.
func HomeAway(region string) *Page {
	return newPage(503, "This link cannot be opened right now", "Its uses are counted in region "+region+", which did not answer. Try again in a moment.")
}

// OverLimit is for a visitor whom one of the owner's limits holds back. reason names it.
func OverLimit(reason string) *Page {
	return newPage(429, "This link has too many visitors right now", "Try again in a moment: "+reason+".")
}

// Confirm asks for a click on a button. referrer is kept for the stats.
func Confirm(referrer string) *Page {
	p := &Page{
		Status: 200, Title: "Open this link?", Form: "button", Referrer: referrer,
		Advice: "It waits for a person, so that previews and mail scanners do not open it.",
	}
	return p.render()
}

// Password asks for the password, for the first time or again.
func Password(referrer string, again bool) *Page {
	p := &Page{Status: 200, Title: "This link needs a password", Advice: "Whoever sent it can tell you.", Form: "password", Referrer: referrer}
	if again {
		p.Status, p.Title, p.Advice = 403, "That password is wrong", "Check it, and try again."
	}
	return p.render()
}

// Preview shows where a link leads. partial means that it has more destinations than these.
func Preview(onward string, urls []string, partial bool) *Page {
	p := &Page{Status: 200, Title: "Where this link leads", Advice: "It opens this address:", URLs: urls, Onward: onward}
	if partial {
		p.Advice = "Depending on the visitor, it opens one of these, or of others that are too many to show:"
	} else if len(urls) > 1 {
		p.Advice = "Depending on the visitor, it opens one of these:"
	}
	return p.render()
}

func (p *Page) render() *Page {
	if p.Form != "" {
		p.Ticket = rand.Text()
	}
	lines := append([]string{p.Title + ". " + p.Advice}, p.URLs...)
	p.text = []byte(strings.Join(lines, "\n") + "\n")
	p.textType = "text/plain; charset=utf-8"
	p.html = execute(layout, p)
	return p
}

func execute(layout *template.Template, data any) []byte {
	var html bytes.Buffer
	if err := layout.Execute(&html, data); err != nil {
		panic(err)
	}
	return html.Bytes()
}

// Write answers with the page.
func (p *Page) Write(ctx *fasthttp.RequestCtx) {
	header := &ctx.Response.Header
	header.SetStatusCode(p.Status)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	switch p.Status {
	case fasthttp.StatusMethodNotAllowed:
		header.Set("Allow", "GET, HEAD")
	case fasthttp.StatusServiceUnavailable, fasthttp.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	}
	if p.Form != "" || p.text == nil || bytes.Contains(ctx.Request.Header.Peek("Accept"), []byte("text/html")) {
		header.SetContentType("text/html; charset=utf-8")
		header.Set("Content-Security-Policy", securityPolicy)
		ctx.SetBody(p.html)
		return
	}
	header.SetContentType(p.textType)
	ctx.SetBody(p.text)
}
