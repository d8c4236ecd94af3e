package api

import "time"

// Settings is the table of link settings, in the order in which the CLI shows them. Requests,
// answers, the writer's patching, flags, history, import and export all follow from it.
//
// A new setting needs a field in pb.LinkSettings and, under the same JSON name, a row here and a
// field in each of Options and Link below. If some values are invalid, add a check to the writer.
var Settings = []Setting{
	{Name: "long_url", Label: "Goes to"},
	{Name: "title", Label: "Title", Flag: "title", Clear: "title", Help: "a title, for lists and search"},
	{Name: "tags", Label: "Tags", Flag: "tag", Clear: "tags", Help: "tags; repeat the flag or separate them with commas"},
	{
		Name: "expires_at", Label: "Expires", Flag: "expires-at", Clear: "expiry", convert: asTimestamp,
		Help: "expire then: RFC 3339, or a local 2030-01-31 or '2030-01-31 18:00'",
	},
	{Name: "ttl_days", Flag: "ttl-days", Clear: "expiry", InputOnly: true, Help: "expire this many days from now"},
	{
		Name: "forward_query", Label: "Forward query", Flag: "forward-query", Default: true, storedAs: "drop_query", convert: asInverse,
		Help: "pass a visit's query on to the destination",
	},
	{Name: "forward_path", Label: "Forward path", Flag: "forward-path", Help: "lead /CODE/a/b to the destination with /a/b after its path"},
	{Name: "redirect_status", Label: "Redirect status", Flag: "redirect-status", Default: uint32(302), Help: "301, 302, 307 or 308"},
	{
		Name: "cache_ttl_seconds", Label: "Cache seconds", Flag: "cache-ttl-seconds",
		Help: "let browsers and CDNs keep the redirect this long; those clicks are not seen",
	},
	{
		Name: "starts_at", Label: "Starts", Flag: "starts-at", Clear: "start", convert: asTimestamp,
		Help: "redirect only from then on; written as --expires-at",
	},
	{
		Name: "fallback_url", Label: "Fallback", Flag: "fallback-url", Clear: "fallback",
		Help: "where visitors go before the start, after the expiry and once it is used up",
	},
	{Name: "utm", Label: "UTM", Flag: "utm", Clear: "utm", convert: asUTM, Help: "a field such as source=newsletter; can be repeated"},
	{
		Name: "card", Label: "Card", Flag: "card", Clear: "card", convert: asCard,
		Help: "the preview in chats: title=…, description=… or image_url=…; can be repeated",
	},
	{
		Name: "password", Label: "Password", Flag: "password", Clear: "password", InputOnly: true,
		Help: "ask visitors for this; - reads it from standard input",
	},
	{Name: "confirm", Label: "Confirm", Flag: "confirm", Help: "put a button before the redirect"},
	{Name: "max_clicks", Label: "Max clicks", Flag: "max-clicks", Clear: "max-clicks", Help: "redirect only this many people"},
	{Name: "rules", Label: "Rule", Flag: "rules", Clear: "rules", convert: asRules, Help: "a JSON array of rules, or a file that holds one"},
	{
		Name: "track_conversions", Label: "Track conversions", Flag: "track-conversions",
		Help: "pass a token to the destination, with which you report sign-ups and sales",
	},
}

// Setting is a row of Settings.
type Setting struct {
	// Name is its JSON name in requests, answers and exports, and its name in a patch.
	Name string
	// Default is its value while none is stored, if that is not the zero value.
	Default any
	// InputOnly means that the writer stores something else for it, such as a password's hash.
	InputOnly bool

	Label string // Its caption in `waypost get` and `waypost history`.
	Flag  string // Its flag in `waypost shorten` and `waypost edit`.
	Help  string // That flag's help.
	Clear string // The word for it in `waypost edit --clear`. Rows can share one.

	storedAs string      // Its field in pb.LinkSettings, if that is not Name.
	convert  *conversion // Needed if the stored value differs from the API's.
}

// Options are the settings that NewLink, Edit and Portable share. In an edit, a nil field stays as it is.
type Options struct {
	StartsAt    *time.Time `json:"starts_at,omitempty" nullable:"true" doc:"Until then, visitors get 404 or the fallback."`
	FallbackURL *string    `json:"fallback_url,omitempty" nullable:"true" doc:"Where visitors go before the start, after the expiry and once max_clicks is used up."`
	UTM         *UTM       `json:"utm,omitempty" doc:"Added to every destination. An edit replaces all five."`
	Card        *Card      `json:"card,omitempty" doc:"What chats and social sites show as its preview. An edit replaces all three fields."`
	Password    *string    `json:"password,omitempty" nullable:"true" doc:"Visitors must enter it. Only a hash is kept."`
	MaxClicks   *uint64    `json:"max_clicks,omitempty" nullable:"true" doc:"How many people are redirected. 0 means any number."`
	Confirm     *bool      `json:"confirm,omitempty" nullable:"true" doc:"Put a button before the redirect."`
	Rules       []Rule     `json:"rules,omitzero" doc:"The first that matches decides; without one, long_url does. An edit replaces all."`
	ForwardPath *bool      `json:"forward_path,omitempty" nullable:"true" doc:"Lead /CODE/a/b to the destination with /a/b after its path. Other owners then cannot take a code beneath this one."`

	TrackConversions *bool `json:"track_conversions,omitempty" nullable:"true" doc:"Add wp_click=TOKEN to a person's redirect, for POST /v1/conversions. The redirect is then never cached."`
}

// Link is a link at one version.
type Link struct {
	ShortURL         string     `json:"short_url" doc:"The address that visitors use."`
	Code             string     `json:"code" doc:"The short URL's path, without its first slash."`
	Domain           string     `json:"domain" doc:"The short URL's host."`
	LongURL          string     `json:"long_url" doc:"The destination, unless a rule decides."`
	Title            string     `json:"title" doc:"A title, for lists and search."`
	Tags             []string   `json:"tags" nullable:"false" doc:"Labels, for filtering."`
	ExpiresAt        *time.Time `json:"expires_at" nullable:"true" doc:"From then on, visitors get 410 or the fallback."`
	ForwardQuery     bool       `json:"forward_query" doc:"Pass a visit's query on to the destination. True by default."`
	ForwardPath      bool       `json:"forward_path" doc:"Whether /CODE/a/b leads to the destination with /a/b after its path."`
	RedirectStatus   uint32     `json:"redirect_status" doc:"The redirect's HTTP status: 301, 302, 307 or 308."`
	CacheTTLSeconds  uint32     `json:"cache_ttl_seconds" doc:"How long browsers and CDNs may keep the redirect. 0 means not at all."`
	StartsAt         *time.Time `json:"starts_at" nullable:"true" doc:"Until then, visitors get 404 or the fallback."`
	FallbackURL      *string    `json:"fallback_url" doc:"Where visitors go before the start, after the expiry and once max_clicks is used up."`
	UTM              UTM        `json:"utm" doc:"Campaign fields that are added to the destination."`
	Card             Card       `json:"card" doc:"What chats and social sites show as its preview. Empty means that they are redirected."`
	HasPassword      bool       `json:"has_password" doc:"Whether visitors must enter a password."`
	MaxClicks        *uint64    `json:"max_clicks" doc:"How many people are redirected. Null means any number."`
	Uses             *uint64    `json:"uses,omitempty" doc:"How much of max_clicks is used. Only when one link is read, and in lists."`
	Confirm          bool       `json:"confirm" doc:"Whether visitors must press a button before the redirect."`
	Rules            []Rule     `json:"rules" nullable:"false" doc:"The first that matches decides; without one, long_url does."`
	TrackConversions bool       `json:"track_conversions" doc:"Whether a person's redirect gains wp_click=TOKEN, for POST /v1/conversions."`
	ImportedClicks   uint64     `json:"imported_clicks" doc:"Clicks counted by another shortener before an import."`
	Erased           bool       `json:"erased" doc:"Whether its settings and history are gone for good."`
	Owner            string     `json:"owner" doc:"Whose link it is."`
	Deleted          bool       `json:"deleted" doc:"Whether it is deleted. A restore brings it back."`
	Expired          bool       `json:"expired" doc:"Whether expires_at has passed."`
	Blocked          bool       `json:"blocked" doc:"Whether a block, its owner's suspension or a host list stops it."`
	BlockReason      string     `json:"block_reason,omitempty" doc:"Why it is blocked."`
	Version          uint64     `json:"version" doc:"Rises by one with each change. The ETag is this number in quotes."`
	HomeRegion       string     `json:"home_region" doc:"The region that decides its changes."`
	CreatedAt        time.Time  `json:"created_at" doc:"When it was made, here or before an import."`
	UpdatedAt        time.Time  `json:"updated_at" doc:"When this version was made."`
	Warnings         []Warning  `json:"warnings,omitempty" doc:"Rules that can never apply. Left out if there are none, and in lists and history."`
}
