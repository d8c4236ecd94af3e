package api

import "time"

// NewOwner is the body of POST /v1/owners.
type NewOwner struct {
	Name string `json:"name" doc:"A name that no other owner has."`
}

// Owner is a person or a team that holds links and keys.
type Owner struct {
	Name      string    `json:"name" doc:"The owner's name, which never changes."`
	CreatedAt time.Time `json:"created_at" doc:"When the owner was added."`
	Suspended bool      `json:"suspended" doc:"Whether an admin has stopped all of its links and changes."`
	Erased    bool      `json:"erased" doc:"Whether its links have been erased, or are being erased."`
}

// OwnerList answers GET /v1/owners.
type OwnerList struct {
	Owners []Owner `json:"owners" nullable:"false" doc:"Every owner."`
}

// NewKey is the body of POST /v1/keys.
type NewKey struct {
	Name  string `json:"name" doc:"Recorded in the history of each link that the key changes."`
	Scope string `json:"scope" enum:"read,links,write,admin" doc:"read can only read, links can also change links, write can also manage keys and people, and admin can do anything for any owner."`
	Owner string `json:"owner,omitempty" doc:"Admins only. Without it, the caller's own."`
}

// Key describes an API key.
type Key struct {
	ID        string    `json:"id" doc:"Names the key when it is revoked. It is no secret."`
	Name      string    `json:"name" doc:"Recorded in the history of each link that the key changes."`
	Owner     string    `json:"owner" doc:"Whom the key acts for."`
	Scope     string    `json:"scope" enum:"read,links,write,admin" doc:"read can only read, links can also change links, write can also manage keys and people, and admin can do anything for any owner."`
	CreatedAt time.Time `json:"created_at" doc:"When the key was made."`
}

// CreatedKey is a new key with its token.
type CreatedKey struct {
	Key
	Token string `json:"token" doc:"Shown only here: the server keeps just a hash."`
}

// KeyList answers GET /v1/keys.
type KeyList struct {
	Keys []Key `json:"keys" nullable:"false" doc:"The keys that are not revoked."`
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
}
