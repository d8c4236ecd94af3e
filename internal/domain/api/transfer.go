package api

import "time"

// BulkTarget names a link in a bulk call.
type BulkTarget struct {
	Code      string `json:"code"`
	Domain    string `json:"domain,omitempty"`
	IfVersion uint64 `json:"if_version,omitempty" doc:"Apply only while the link is at this version."`
}

// BulkResult answers a bulk call, with a result for each item in its order.
type BulkResult struct {
	Results []ItemResult `json:"results" nullable:"false"`
	Failed  int          `json:"failed"`
}

// ItemResult is the answer that the item would have got as a request of its own.
type ItemResult struct {
	Status  int      `json:"status"`
	Link    *Link    `json:"link,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// PortableFormat is the version of the export's lines.
const PortableFormat = 1

// Portable is a line of the JSON Lines export: all that it takes to make a link again elsewhere.
type Portable struct {
	Format int    `json:"waypost,omitempty"`
	Code   string `json:"code,omitempty"`
	// Domain is empty for the default one.
	Domain    string        `json:"domain,omitempty"`
	Owner     string        `json:"owner,omitempty"`
	CaseExact bool          `json:"case_exact,omitempty"`
	SameAs    *PortableCode `json:"same_as,omitempty"`

	LongURL         string     `json:"long_url,omitempty"`
	Title           string     `json:"title,omitempty"`
	Tags            []string   `json:"tags,omitempty"`
	ExpiresAt       *time.Time `json:"expires_at,omitempty"`
	ForwardQuery    *bool      `json:"forward_query,omitempty"`
	RedirectStatus  *uint32    `json:"redirect_status,omitempty"`
	CacheTTLSeconds *uint32    `json:"cache_ttl_seconds,omitempty"`
	Options
	PasswordHash string `json:"password_hash,omitempty"`

	CreatedAt *time.Time `json:"created_at,omitempty"`
	// Clicks is people's clicks, measured and imported. Uses is how much of max_clicks is used.
	Clicks      *uint64 `json:"clicks,omitempty"`
	Uses        uint64  `json:"uses,omitempty"`
	Deleted     *bool   `json:"deleted,omitempty"`
	Erased      bool    `json:"erased,omitempty"`
	BlockReason *string `json:"block_reason,omitempty"`
}

// PortableCode names a link in an export.
type PortableCode struct {
	Code   string `json:"code"`
	Domain string `json:"domain,omitempty"`
}

// ImportLine is a line of the answer to POST /v1/import. One field is set, and the summary comes last.
type ImportLine struct {
	Progress *ImportProgress `json:"progress,omitempty"`
	Row      *ImportRow      `json:"row,omitempty"`
	Summary  *ImportSummary  `json:"summary,omitempty"`
}

// ImportProgress counts rows.
type ImportProgress struct {
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
}

// The outcomes of a row.
const (
	RowCreated   = "created"
	RowUpdated   = "updated"
	RowUnchanged = "unchanged"
	RowLeftOut   = "left_out"
)

// ImportRow reports a row that was left out or was there already. A dry run also reports the first few other rows.
type ImportRow struct {
	Line     int    `json:"line"`
	Outcome  string `json:"outcome" enum:"created,updated,unchanged,left_out"`
	Code     string `json:"code,omitempty"`
	ShortURL string `json:"short_url,omitempty"`
	LongURL  string `json:"long_url,omitempty"`
	Cause    string `json:"cause,omitempty"`
}

// ImportSummary ends an import.
type ImportSummary struct {
	Layout    string            `json:"layout"`
	Columns   map[string]string `json:"columns" doc:"For each field, the column that it was read from."`
	DryRun    bool              `json:"dry_run"`
	Rows      uint64            `json:"rows"`
	Created   uint64            `json:"created"`
	Updated   uint64            `json:"updated"`
	Unchanged uint64            `json:"unchanged"`
	LeftOut   uint64            `json:"left_out"`
	Domains   map[string]string `json:"domains" doc:"For each host in the file, the domain that its codes land on. Rows without a host are under the empty name."`
	Notes     []string          `json:"notes" nullable:"false"`
	Stopped   string            `json:"stopped,omitempty" doc:"Why the import ended early. Running it again goes on from there."`
}
