package api

import "time"

// NewKey is the body of POST /v1/keys.
type NewKey struct {
	Name      string     `json:"name" doc:"Recorded in the history of each link that the key changes."`
	Scope     string     `json:"scope" enum:"read,links,write,admin" doc:"read can only read, links can also change links, write can also manage keys and people, and admin can do anything for any owner."`
	Owner     string     `json:"owner,omitempty" doc:"Admins only. Without it, the caller's own."`
	ExpiresAt *time.Time `json:"expires_at,omitempty" doc:"When the key stops working: no later than the key that makes it. Without it, when that key does, if ever."`
}

// Key describes an API key.
type Key struct {
	ID         string     `json:"id" doc:"Names the key when it is revoked. It is no secret."`
	Name       string     `json:"name" doc:"Recorded in the history of each link that the key changes."`
	Owner      string     `json:"owner" doc:"Whom the key acts for."`
	Scope      string     `json:"scope" enum:"read,links,write,admin" doc:"read can only read, links can also change links, write can also manage keys and people, and admin can do anything for any owner."`
	CreatedAt  time.Time  `json:"created_at" doc:"When the key was made."`
	CreatedBy  KeyMaker   `json:"created_by" doc:"Who made it."`
	ExpiresAt  *time.Time `json:"expires_at,omitempty" doc:"When it stops working, if ever."`
	Expired    bool       `json:"expired" doc:"Whether expires_at has passed."`
	LastUsedAt *time.Time `json:"last_used_at,omitempty" doc:"Its last use in any region, to within 10 minutes. Absent if none is known."`
}

// KeyMaker is the key or the person that made a key.
type KeyMaker struct {
	ID   string `json:"id" doc:"The key's or the person's id. Empty for a key that the server's operator made."`
	Name string `json:"name" doc:"The key's name, or the person's address."`
}

// CreatedKey is a new key with its token.
type CreatedKey struct {
	Key
	Token string `json:"token" doc:"Shown only here: the server keeps just a hash."`
}

// KeyList answers GET /v1/keys.
type KeyList struct {
	Keys           []Key    `json:"keys" nullable:"false" doc:"The keys that work, and those that expired in the last 30 days, oldest first."`
	MissingRegions []string `json:"missing_regions,omitempty" doc:"Regions that did not answer, so that last_used_at leaves out uses there."`
}

// RevocationPreview answers GET /v1/keys/{id}/revocation.
type RevocationPreview struct {
	Key                      Key   `json:"key" doc:"The key itself. It may be revoked already."`
	Descendants              []Key `json:"descendants" nullable:"false" doc:"The oldest 1,000 of the working keys that it made, directly or through others."`
	TotalDescendants         int   `json:"total_descendants" doc:"How many such keys there are."`
	LastAdmin                bool  `json:"last_admin" doc:"Whether revoking it leaves no admin key."`
	LastAdminWithDescendants bool  `json:"last_admin_with_descendants" doc:"Whether revoking it with its descendants leaves no admin key."`
}
