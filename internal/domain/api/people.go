package api

import "time"

// NewMember is the body of POST /v1/owners/{name}/members.
type NewMember struct {
	Email string `json:"email" example:"ada@example.org" doc:"The address with which the person signs in. No mail is sent."`
	MemberSettings
}

// MemberSettings is the body of PATCH /v1/owners/{name}/members/{id}.
type MemberSettings struct {
	Role string `json:"role" enum:"viewer,editor,manager" doc:"A viewer reads, an editor also changes links, and a manager also keys and people."`
}

// Member is a person's place in an owner, or an invitation to take one.
type Member struct {
	ID       string `json:"id" doc:"Names the membership when it is changed or removed."`
	PersonID string `json:"person_id,omitempty" doc:"Names the person in the audit trail. Absent until they have joined."`
	Email    string `json:"email" doc:"The person's address, or the invited one. Without a verified address, their name at the sign-on provider."`
	MemberSettings
	Status      string     `json:"status" doc:"active, invited, or expired for an invitation that can no longer be accepted."`
	FromGroup   bool       `json:"from_group" doc:"Whether a group at the sign-on provider gives this membership, and gives it again at each sign-on."`
	LastManager bool       `json:"last_manager" doc:"Whether no other person manages this owner."`
	InvitedBy   string     `json:"invited_by,omitempty" doc:"The name of the key or the person that made the invitation."`
	CreatedAt   time.Time  `json:"created_at" doc:"When the invitation was made, or the group first gave the membership."`
	ExpiresAt   *time.Time `json:"expires_at,omitempty" doc:"When the invitation expires, until it is accepted."`
}

// InvitedMember is a new invitation with its link.
type InvitedMember struct {
	Member
	InviteURL string `json:"invite_url" doc:"Give it to the person. It works once, and is shown only here."`
}

// MemberList answers GET /v1/owners/{name}/members.
type MemberList struct {
	Members []Member `json:"members" nullable:"false" doc:"The oldest first."`
	Total   int      `json:"total" doc:"How many there are, on all pages."`
}

// MemberParams name a membership.
type MemberParams struct {
	OwnerParams
	ID string `path:"id" doc:"The membership's id."`
}

// SearchParams pick a page of people.
type SearchParams struct {
	Search string `query:"q" doc:"Only those whose address holds this text, or whose id is this."`
	RangeParams
}

// MemberListParams pick a page of an owner's members.
type MemberListParams struct {
	OwnerParams
	SearchParams
}

// PersonParams name a person.
type PersonParams struct {
	ID string `path:"id" doc:"The person's id."`
}

// Membership is one of a person's owners.
type Membership struct {
	Owner string `json:"owner" doc:"The owner's name."`
	MemberSettings
}

// Person is someone who signs in to the dashboard.
type Person struct {
	ID          string       `json:"id" doc:"Names the person in the audit trail."`
	Email       string       `json:"email" doc:"Their address. Without a verified one, their name at the sign-on provider."`
	Issuer      string       `json:"issuer,omitempty" doc:"Their sign-on provider. Absent for someone with a password."`
	CreatedAt   time.Time    `json:"created_at" doc:"When they first joined an owner."`
	Memberships []Membership `json:"memberships" nullable:"false" doc:"The owners that they belong to, in the order in which they joined."`
}

// PersonList answers GET /v1/people.
type PersonList struct {
	People []Person `json:"people" nullable:"false" doc:"The oldest first."`
	Total  int      `json:"total" doc:"How many there are, on all pages."`
}

// PasswordReset answers POST /v1/people/{id}/reset.
type PasswordReset struct {
	ResetURL  string    `json:"reset_url" doc:"Give it to the person. It works once, and is shown only here."`
	ExpiresAt time.Time `json:"expires_at" doc:"When the link expires."`
}
