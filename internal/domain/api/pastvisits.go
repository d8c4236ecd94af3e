package api

import "time"

// EdgeHeader comes with /robots.txt, so that a pull's check can tell that a domain leads to Waypost by now.
const EdgeHeader = "Waypost-Edge"

// The limits of one call of POST /v1/import/visits.
const (
	MaxSpanVisits = 1000
	MaxCallVisits = 5000
	// MaxVisitYears is how old a visit can be, which bounds the buckets and partitions that one call can touch.
	MaxVisitYears = 20
)

// VisitSpan is a link's visits at another shortener during a stretch of time. Without until, it only asks how far the link's visits reach.
type VisitSpan struct {
	Code   string      `json:"code" doc:"The link's own code, exactly."`
	Domain string      `json:"domain,omitempty" doc:"Its domain here. Without it, the server's default domain."`
	Source string      `json:"source" doc:"Its host at the other shortener. A link takes visits from one source only."`
	From   time.Time   `json:"from,omitzero" required:"false" doc:"Where the link's last span ended. The first span leaves it out."`
	Until  time.Time   `json:"until,omitzero" required:"false" doc:"The first whole second that the span does not cover. Without it, nothing is changed."`
	Visits []PastVisit `json:"visits,omitempty" maxItems:"1000" doc:"Every visit from from until until. A call takes 5,000 in all."`
}

// PastVisit is a visit that another shortener has recorded.
type PastVisit struct {
	At        time.Time `json:"at" doc:"When it was, within the last 20 years."`
	Bot       bool      `json:"bot,omitempty" doc:"The other shortener took it for a bot's."`
	Country   string    `json:"country,omitempty" doc:"An ISO 3166-1 alpha-2 code. Anything else counts as unknown."`
	Referrer  string    `json:"referrer,omitempty" doc:"The Referer header. Only its site is kept."`
	UserAgent string    `json:"user_agent,omitempty" doc:"Only its device, system and browser are kept."`
}

// ImportedVisits answers POST /v1/import/visits.
type ImportedVisits struct {
	Results    []LinkVisits `json:"results" nullable:"false" doc:"A result for each item, in the request's order."`
	DetailFrom time.Time    `json:"detail_from" doc:"Earlier visits count by their time alone, since this server keeps breakdowns no longer."`
}

// LinkVisits says how far a link's imported visits reach.
type LinkVisits struct {
	Problem   *Problem  `json:"problem,omitempty" doc:"Why the item failed."`
	CreatedAt time.Time `json:"created_at,omitzero" required:"false" doc:"When the link was made, or for an imported one when the other shortener made it."`
	Count     uint64    `json:"count" doc:"The visits in all of the link's spans, bots included."`
	From      time.Time `json:"from,omitzero" required:"false" doc:"Where its last span began, unless that was the first."`
	Until     time.Time `json:"until,omitzero" required:"false" doc:"Where its last span ended, if it has had one."`
	SendAgain bool      `json:"send_again,omitempty" doc:"The last span is not in the stats, as after a crash. Send it again before the next: it counts once."`
}
