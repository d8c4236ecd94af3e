package api

import "time"

// BulkTarget names a link in a bulk call.
type BulkTarget struct {
	Code      string `json:"code" doc:"Any of the link's codes."`
	Domain    string `json:"domain,omitempty" doc:"The code's domain. Without it, the default domain of the caller's owner if that has the link, and otherwise the server's."`
	IfVersion uint64 `json:"if_version,omitempty" doc:"Apply only while the link is at this version."`
}

// BulkResult answers a bulk call, with a result for each item in its order.
type BulkResult struct {
	Results []ItemResult `json:"results" nullable:"false" doc:"A result for each item, in the request's order."`
	Failed  int          `json:"failed" doc:"How many of the results have a problem."`
}

// ItemResult is the answer that the item would have got as a request of its own.
type ItemResult struct {
	Status  int      `json:"status" doc:"The HTTP status that the item would have got as a request of its own."`
	Link    *Link    `json:"link,omitempty" doc:"The link after the change."`
	Problem *Problem `json:"problem,omitempty" doc:"Why the item failed."`
}

// PortableFormat is the version of the export's lines.
const PortableFormat = 1

// Portable is a line of the JSON Lines export: all that it takes to make a link again elsewhere.
type Portable struct {
	Format int    `json:"waypost,omitempty"`
	Code   string `json:"code,omitempty"`
	// Pulled marks a line that was read from another shortener. It names the settings which that one has.
	Pulled []string `json:"pulled,omitempty"`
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
	// StoppedBy tells a block from a suspension. Older exports have only BlockReason.
	StoppedBy *PortableStop `json:"stopped_by,omitempty"`
}

// PortableStop holds the reasons of a link's block and of its owner's suspension. Either can be absent.
type PortableStop struct {
	Block      *string `json:"block,omitempty"`
	Suspension *string `json:"suspension,omitempty"`
	// Owner is who is suspended.
	Owner string `json:"owner,omitempty"`
}

// PortableCode names a link in an export.
type PortableCode struct {
	Code   string `json:"code"`
	Domain string `json:"domain,omitempty"`
}

// ImportLine is a line of the answer to POST /v1/import. One field is set, and the summary comes last.
type ImportLine struct {
	Progress *ImportProgress `json:"progress,omitempty" doc:"Sent a few times a second."`
	Row      *ImportRow      `json:"row,omitempty" doc:"What became of one row. Rows are not reported in the file's order."`
	Summary  *ImportSummary  `json:"summary,omitempty" doc:"The last line."`
}

// ImportProgress counts rows.
type ImportProgress struct {
	Done  uint64 `json:"done" doc:"The rows that have an outcome."`
	Total uint64 `json:"total" doc:"The rows in the file."`
}

// The outcomes of a row.
const (
	RowCreated   = "created"
	RowUpdated   = "updated"
	RowUnchanged = "unchanged"
	RowLeftOut   = "left_out"
)

// ImportRow reports a row. Without dry_run or all_rows, only rows that have a cause are reported.
type ImportRow struct {
	Line       int          `json:"line" doc:"Where the row begins in the file."`
	Outcome    string       `json:"outcome" enum:"created,updated,unchanged,left_out" doc:"What became of the row, or would. A row that is left out changes nothing."`
	Code       string       `json:"code,omitempty" doc:"The code in the file. A generated one is in short_url."`
	ShortURL   string       `json:"short_url,omitempty" doc:"The link's address here, unless the row is left out."`
	LongURL    string       `json:"long_url,omitempty" doc:"The destination in the file, cut to 300 bytes."`
	State      string       `json:"state,omitempty" enum:"erased,blocked,suspended,deleted,expired,used_up,scheduled,protected,live" doc:"The link after the import: the first of these that applies."`
	ExtraCodes []ImportCode `json:"extra_codes,omitempty" doc:"What became of the row's further codes, unless the row is left out."`
	Cause      string       `json:"cause,omitempty" doc:"Why the row was skipped, or why it or one of its extra codes was left out."`
}

// ImportCode reports an extra code of a row.
type ImportCode struct {
	Code     string `json:"code" doc:"The code in the file."`
	Outcome  string `json:"outcome" enum:"created,updated,unchanged,left_out" doc:"What became of the code, or would."`
	ShortURL string `json:"short_url,omitempty" doc:"Its address here, unless it is left out."`
	State    string `json:"state,omitempty" doc:"The link's state, or deleted if only this code is."`
	Cause    string `json:"cause,omitempty" doc:"Why it was skipped or left out."`
}

// ImportSummary ends an import.
type ImportSummary struct {
	Layout            string            `json:"layout" doc:"The product or kind of file that was recognised."`
	Columns           map[string]string `json:"columns" doc:"For each field, the column that it was read from."`
	DryRun            bool              `json:"dry_run" doc:"Nothing was changed, and the counts say what would be."`
	Rows              uint64            `json:"rows" doc:"The rows in the file."`
	Created           uint64            `json:"created" doc:"Rows that made a link."`
	Updated           uint64            `json:"updated" doc:"Rows that changed a link, stopped it, or gave it an extra code."`
	Unchanged         uint64            `json:"unchanged" doc:"Rows whose link was there already."`
	LeftOut           uint64            `json:"left_out" doc:"Rows that could not be imported."`
	ExtraCodesLeftOut uint64            `json:"extra_codes_left_out,omitempty" doc:"Extra codes that could not be imported, though their link was."`
	Domains           map[string]string `json:"domains" doc:"For each host in the file, the domain that its codes land on. Rows without a host are under the empty name."`
	Warnings          []string          `json:"warnings,omitempty" doc:"Columns that seem to matter and are not read. Importing such a file needs accept_warnings."`
	Notes             []string          `json:"notes" nullable:"false" doc:"How the file was read, and what the import does to owners."`
	Stopped           string            `json:"stopped,omitempty" doc:"Why the import ended early. Running it again goes on from there."`
}
