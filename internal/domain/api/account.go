package api

import "time"

// NewOwner is the body of POST /v1/owners.
type NewOwner struct {
	Name string `json:"name"`
}

// Owner is a person or a team that holds links and keys.
type Owner struct {
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	Suspended bool      `json:"suspended"`
	Erased    bool      `json:"erased"`
}

// OwnerList answers GET /v1/owners.
type OwnerList struct {
	Owners []Owner `json:"owners" nullable:"false"`
}

// NewKey is the body of POST /v1/keys.
type NewKey struct {
	Name  string `json:"name" doc:"Recorded in the history of each link that the key changes."`
	Scope string `json:"scope" enum:"read,write,admin"`
	Owner string `json:"owner,omitempty" doc:"Admins only. Without it, the caller's own."`
}

// Key describes an API key.
type Key struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Owner     string    `json:"owner"`
	Scope     string    `json:"scope" enum:"read,write,admin"`
	CreatedAt time.Time `json:"created_at"`
}

// CreatedKey is a new key with its token.
type CreatedKey struct {
	Key
	Token string `json:"token" doc:"Shown only here: the server keeps just a hash."`
}

// KeyList answers GET /v1/keys.
type KeyList struct {
	Keys []Key `json:"keys" nullable:"false"`
}

// Me answers GET /v1/me.
type Me struct {
	Owner   string   `json:"owner"`
	Scope   string   `json:"scope" enum:"read,write,admin"`
	KeyID   string   `json:"key_id"`
	KeyName string   `json:"key_name"`
	Region  string   `json:"region" doc:"The region that answered."`
	BaseURL string   `json:"base_url" doc:"What short URLs of the default domain begin with."`
	Regions []string `json:"regions" nullable:"false" doc:"All that are not retired."`
	Notice  string   `json:"notice,omitempty" doc:"What users should know about this server."`
}
