package api

import "time"

// DomainSettings is the body of PATCH /v1/domains/{host}. A nil field stays as it is.
type DomainSettings struct {
	Owners      []string `json:"owners,omitzero" doc:"Who may make links on it, beside admins. Empty means everyone."`
	RootURL     *string  `json:"root_url,omitempty" nullable:"true" doc:"Where a visit without a code goes."`
	NotFoundURL *string  `json:"not_found_url,omitempty" nullable:"true" doc:"Where a visit to an unknown code goes."`
	CodeStyle   *string  `json:"code_style,omitempty" nullable:"true" doc:"snowflake (the default), short or random."`
}

// NewDomain is the body of POST /v1/domains.
type NewDomain struct {
	Host       string `json:"host" example:"go.example"`
	HomeRegion string `json:"home_region,omitempty" doc:"Where its aliases are claimed, for good. Without it, the region that answers."`
	DomainSettings
}

// Domain is a short domain.
type Domain struct {
	Host        string   `json:"host"`
	Default     bool     `json:"default"`
	HomeRegion  string   `json:"home_region"`
	Owners      []string `json:"owners" nullable:"false" doc:"Shown only to admins."`
	RootURL     string   `json:"root_url"`
	NotFoundURL string   `json:"not_found_url"`
	CodeStyle   string   `json:"code_style"`
}

// DomainList answers GET /v1/domains.
type DomainList struct {
	Domains []Domain `json:"domains" nullable:"false"`
}

// Subject is what a block or an erasure applies to: either a link or an owner.
type Subject struct {
	Link  *Code  `json:"link,omitempty"`
	Owner string `json:"owner,omitempty"`
}

// BlockRecord is a blocked link or a suspended owner.
type BlockRecord struct {
	Subject
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	By     Actor     `json:"by"`
}

// BlockList answers GET /v1/blocks.
type BlockList struct {
	Blocks []BlockRecord `json:"blocks" nullable:"false" doc:"The latest first."`
	Total  int           `json:"total"`
}

// Erasure is a request to erase, and how far it has come.
type Erasure struct {
	ID string `json:"id"`
	Subject
	At      time.Time                `json:"at"`
	Done    bool                     `json:"done" doc:"Whether every region has confirmed both parts."`
	Regions map[string]ErasureRegion `json:"regions"`
}

// ErasureRegion says when a region confirmed each part, if it has.
type ErasureRegion struct {
	Links *time.Time `json:"links" nullable:"true" doc:"Its link logs and link store."`
	Stats *time.Time `json:"stats" nullable:"true" doc:"Its click logs, catalogue and click detail."`
}

// ErasureList answers GET /v1/erasures.
type ErasureList struct {
	Erasures []Erasure `json:"erasures" nullable:"false" doc:"The latest first."`
	Total    int       `json:"total"`
}
