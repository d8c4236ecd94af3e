package api

import (
	"encoding/json"
	"time"
)

// DomainSettings is the body of PATCH /v1/domains/{host}. A nil field stays as it is.
type DomainSettings struct {
	Owners      []string `json:"owners,omitzero" doc:"Who may make links on it, beside admins. Empty means everyone."`
	RootURL     *string  `json:"root_url,omitempty" nullable:"true" doc:"Where a visit without a code goes."`
	NotFoundURL *string  `json:"not_found_url,omitempty" nullable:"true" doc:"Where a visit to an unknown code goes."`
	CodeStyle   *string  `json:"code_style,omitempty" nullable:"true" doc:"snowflake (the default), short or random."`

	AppleAppSiteAssociation json.RawMessage `json:"apple_app_site_association,omitempty" doc:"The object to serve as /.well-known/apple-app-site-association. Null removes it."`
	AssetLinks              json.RawMessage `json:"assetlinks,omitempty" doc:"The array to serve as /.well-known/assetlinks.json. Null removes it."`
}

// NewDomain is the body of POST /v1/domains.
type NewDomain struct {
	Host       string `json:"host" example:"go.example" doc:"The domain's host name."`
	HomeRegion string `json:"home_region,omitempty" doc:"Where its aliases are claimed, for good. Without it, the region that answers."`
	DomainSettings
}

// Domain is a short domain.
type Domain struct {
	Host        string   `json:"host" doc:"The domain's host name."`
	Default     bool     `json:"default" doc:"Whether this is the server's default domain, where links go unless they name another or their owner has chosen one."`
	HomeRegion  string   `json:"home_region" doc:"The region in which its aliases are claimed."`
	Owners      []string `json:"owners" nullable:"false" doc:"Shown only to admins."`
	RootURL     string   `json:"root_url" doc:"Where a visit without a code goes. Empty means a plain page."`
	NotFoundURL string   `json:"not_found_url" doc:"Where a visit to an unknown code goes. Empty means a 404."`
	CodeStyle   string   `json:"code_style" doc:"How codes are minted unless a link asks otherwise: snowflake, short or random."`

	AppleAppSiteAssociation json.RawMessage `json:"apple_app_site_association,omitempty" doc:"The object that is served as /.well-known/apple-app-site-association, if any."`
	AssetLinks              json.RawMessage `json:"assetlinks,omitempty" doc:"The array that is served as /.well-known/assetlinks.json, if any."`
}

// DomainList answers GET /v1/domains.
type DomainList struct {
	Domains []Domain `json:"domains" nullable:"false" doc:"The domains that the caller can use, the default one first."`
}

// Subject is what a block or an erasure applies to: either a link or an owner.
type Subject struct {
	Link  *Code  `json:"link,omitempty" doc:"The link, unless this is about an owner."`
	Owner string `json:"owner,omitempty" doc:"The owner, unless this is about one link."`
}

// BlockRecord is a blocked link or a suspended owner.
type BlockRecord struct {
	Subject
	Reason string    `json:"reason" doc:"Why, as shown to the owner."`
	At     time.Time `json:"at" doc:"When it was blocked."`
	By     Actor     `json:"by" doc:"Who blocked it."`
}

// BlockList answers GET /v1/blocks.
type BlockList struct {
	Blocks []BlockRecord `json:"blocks" nullable:"false" doc:"The latest first."`
	Total  int           `json:"total" doc:"How many there are, on all pages."`
}

// Erasure is a request to erase, and how far it has come.
type Erasure struct {
	ID string `json:"id" doc:"Names this request to erase."`
	Subject
	Person  string                   `json:"person,omitempty" doc:"The id of the person or the invitation, if this is about neither a link nor an owner."`
	At      time.Time                `json:"at" doc:"When the erasure was asked for."`
	Done    bool                     `json:"done" doc:"Whether every region has confirmed both parts."`
	Regions map[string]ErasureRegion `json:"regions" doc:"How far each region has come, by its name."`
}

// ErasureRegion says when a region confirmed each part, if it has.
type ErasureRegion struct {
	Links *time.Time `json:"links" nullable:"true" doc:"Its link logs and link store. For a person, both parts are its control logs."`
	Stats *time.Time `json:"stats" nullable:"true" doc:"Its click logs, catalogue and click detail."`
}

// ErasureList answers GET /v1/erasures.
type ErasureList struct {
	Erasures []Erasure `json:"erasures" nullable:"false" doc:"The latest first."`
	Total    int       `json:"total" doc:"How many there are, on all pages."`
}
