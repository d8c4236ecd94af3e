package api

import "time"

// NewOwner is the body of POST /v1/owners.
type NewOwner struct {
	Name string `json:"name" doc:"A name that no other owner has."`
}

// Owner is a person or a team that holds links and keys.
type Owner struct {
	Name          string    `json:"name" doc:"The owner's name, which never changes."`
	CreatedAt     time.Time `json:"created_at" doc:"When the owner was added."`
	Suspended     bool      `json:"suspended" doc:"Whether an admin has stopped all of its links and changes."`
	Erased        bool      `json:"erased" doc:"Whether its links have been erased, or are being erased."`
	DefaultDomain string    `json:"default_domain,omitempty" doc:"Where its links go when no domain is named, unless that is the server's default domain. Absent while the one that it chose is removed or closed to it."`
}

// OwnerSettings is the body of PATCH /v1/owners/{name}.
type OwnerSettings struct {
	DefaultDomain *string `json:"default_domain,omitempty" nullable:"true" example:"go.example" doc:"Where the owner's links go when no domain is named. Empty or null means the server's default domain."`
}

// OwnerList answers GET /v1/owners.
type OwnerList struct {
	Owners []Owner `json:"owners" nullable:"false" doc:"By name."`
	Total  int     `json:"total" doc:"How many match, on all pages."`
}

// Me answers GET /v1/me.
type Me struct {
	Owner   string   `json:"owner" doc:"Whom the calling key acts for."`
	Scope   string   `json:"scope" enum:"read,links,write,admin" doc:"read can only read, links can also change links, write can also manage keys and people, and admin can do anything for any owner."`
	KeyID   string   `json:"key_id" doc:"The calling key's id."`
	KeyName string   `json:"key_name" doc:"The calling key's name."`
	Region  string   `json:"region" doc:"The region that answered."`
	BaseURL string   `json:"base_url" doc:"What short URLs of the default domain begin with."`
	Regions []string `json:"regions" nullable:"false" doc:"All that are not retired."`
	Person  *Person  `json:"person,omitempty" doc:"Who is signed in, if it is a person. Their role is the scope, and key_id is empty."`
	Notice  string   `json:"notice,omitempty" doc:"What users should know about this server."`

	DefaultDomain string `json:"default_domain,omitempty" doc:"Where the owner's links go when no domain is named, unless that is the server's default domain."`
}
