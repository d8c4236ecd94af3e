package api

import "time"

// NewShare is the body of POST /v1/links/{code}/shares and POST /v1/tags/{tag}/shares.
type NewShare struct {
	Name        string     `json:"name,omitempty" doc:"Tells it from your other shares, in up to 64 bytes. Its readers never see it."`
	ExpiresAt   *time.Time `json:"expires_at,omitempty" nullable:"true" doc:"When it stops working. Without it, never."`
	Conversions bool       `json:"conversions,omitempty" doc:"Also show conversions, with their events' names and amounts."`
}

// Share describes a read-only page of a link's or a tag's stats.
type Share struct {
	ID    string `json:"id" doc:"Names the share when it is revoked. It is no secret."`
	Name  string `json:"name" doc:"Tells it from your other shares. Its readers never see it."`
	Owner string `json:"owner" doc:"Whose stats it shows."`
	Shared
	CreatedAt time.Time `json:"created_at" doc:"When it was made."`
	MakerID   string    `json:"maker_id" doc:"The id of the key or the person who made it. It works only while they may still share."`
	MakerName string    `json:"maker_name" doc:"What to call them."`
	Stopped   string    `json:"stopped,omitempty" doc:"Why it does not work, if it does not."`
}

// Shared answers GET /v1/shared. It is all that a share's readers are told of it.
type Shared struct {
	Link        *Code      `json:"link,omitempty" doc:"The link whose stats it shows, unless it shows a tag's."`
	Tag         string     `json:"tag,omitempty" doc:"The tag whose links' stats it shows, unless it shows one link's."`
	Conversions bool       `json:"conversions" doc:"Whether it shows conversions."`
	ExpiresAt   *time.Time `json:"expires_at" doc:"When it stops working, or null for never."`
}

// CreatedShare is a new share with its address.
type CreatedShare struct {
	Share
	URL string `json:"url" doc:"The page, for anyone who has this address. Shown only here: the server keeps just a hash. The part after the # is the token for /v1/shared."`
}

// ShareList answers GET /v1/shares, and the lists of a link's or a tag's shares.
type ShareList struct {
	Shares []Share `json:"shares" nullable:"false" doc:"The shares that are neither revoked nor expired, the latest first."`
	Total  int     `json:"total" doc:"How many there are, whatever offset and limit say."`
}

// ShareParams name a share.
type ShareParams struct {
	ID string `path:"id" doc:"The share's id, as the list of shares gives it."`
}

// ShareListParams pick shares.
type ShareListParams struct {
	Owner string `query:"owner" doc:"Admins only. Without it, admins see every owner's shares."`
	RangeParams
}

// LinkSharesParams pick a link's shares.
type LinkSharesParams struct {
	LinkParams
	RangeParams
}

// SharedTagParams name a tag of one owner.
type SharedTagParams struct {
	Tag   string `path:"tag" doc:"The tag, in any letter case."`
	Owner string `query:"owner" doc:"Admins only: whose links are meant. Without it, the caller's own."`
}

// TagSharesParams pick a tag's shares.
type TagSharesParams struct {
	SharedTagParams
	RangeParams
}
