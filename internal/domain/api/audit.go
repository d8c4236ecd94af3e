package api

import "time"

// MissingRegionsHeader names the regions whose latest events an export of the audit trail may lack.
const MissingRegionsHeader = "Waypost-Missing-Regions"

// AuditFilter picks events of the audit trail.
type AuditFilter struct {
	Actor  string    `query:"actor" maxLength:"64" doc:"Only what the key or the person with this id did."`
	Since  time.Time `query:"since" doc:"Only events from this time on."`
	Until  time.Time `query:"until" doc:"Only events before this time."`
	Link   string    `query:"link" doc:"Only events about the link with this code, and its extra codes."`
	Domain string    `query:"domain" doc:"The short domain of link. Without it, the default one."`
	Owner  string    `query:"owner" doc:"Admins only. Without it, admins see every owner's events."`
}

// AuditParams pick a page of the audit trail.
type AuditParams struct {
	AuditFilter
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The most events on a page."`
}

// AuditPage answers GET /v1/audit.
type AuditPage struct {
	Events         []AuditEvent `json:"events" nullable:"false" doc:"The latest first. A call searches for a limited time, so a page can be short or empty although more follow."`
	NextCursor     *string      `json:"next_cursor" doc:"Null on the last page."`
	SearchedTo     *time.Time   `json:"searched_to,omitempty" doc:"How far back the search has come. Left out on the last page."`
	MissingRegions []string     `json:"missing_regions,omitempty" doc:"The regions that are out of reach, whose latest events may be missing."`
}

// AuditEvent is one change by a key or a person.
type AuditEvent struct {
	ID      string            `json:"id" doc:"Names the event, in every region."`
	Type    string            `json:"type" example:"link.updated" doc:"What was changed and how, as in link.created or key.revoked. New types can be added."`
	At      time.Time         `json:"at" doc:"When the change was made."`
	Region  string            `json:"region" doc:"The region that decided it."`
	By      Actor             `json:"by" doc:"Who made the change."`
	Owner   string            `json:"owner,omitempty" doc:"Whose thing was changed. Left out for what no one owner has, such as a domain."`
	Link    *Code             `json:"link,omitempty" doc:"The link, if the event is about one."`
	Version uint64            `json:"version,omitempty" doc:"The version of the link that the change made."`
	Changes []FieldChange     `json:"changes,omitempty" doc:"What differs from the link's version before."`
	Details map[string]string `json:"details,omitempty" doc:"What else there is to say, such as a key's id, name and scope, or a block's reason."`
}

// Undo is the body of POST /v1/undo.
type Undo struct {
	Actor  string    `json:"actor" minLength:"1" maxLength:"64" doc:"The id of a key or a person. It can be revoked or removed."`
	Since  time.Time `json:"since" doc:"The changes from this time on are undone."`
	DryRun bool      `json:"dry_run,omitempty" doc:"Change nothing, and say what would be done."`
	Owner  string    `json:"owner,omitempty" doc:"Admins only. Without it, admins undo the changes to every owner's links."`
}

// UndoResult answers POST /v1/undo.
type UndoResult struct {
	Keys  []MadeKey    `json:"keys" nullable:"false" doc:"The keys that the actor made in that time. An undo does not revoke them."`
	Links []UndoneLink `json:"links" nullable:"false" doc:"Each link that the actor changed in that time, the latest first."`
	UndoSummary
}

// UndoSummary is the end of an UndoResult.
type UndoSummary struct {
	DryRun         bool           `json:"dry_run" doc:"Whether this is a preview."`
	Counts         map[string]int `json:"counts" doc:"How many links have each outcome. Outcomes that none has are left out."`
	OtherChanges   int            `json:"other_changes" doc:"How many other changes the actor made, as to members or blocks. They stay, and the audit trail lists them."`
	MissingRegions []string       `json:"missing_regions" nullable:"false" doc:"The regions that are out of reach. The actor may have changed more links there: run the undo again once they are back."`
}

// MadeKey is a key that the actor of an undo made.
type MadeKey struct {
	ID    string `json:"id" doc:"The key's id."`
	Name  string `json:"name" doc:"The key's name."`
	Owner string `json:"owner" doc:"The key's owner."`
	Scope string `json:"scope" doc:"What the key may do."`
	Works bool   `json:"works" doc:"False once the key is revoked or has expired."`
}

// The outcomes of an undo for a link.
const (
	UndoRestored    = "restored"
	UndoDeleted     = "deleted"
	UndoUnchanged   = "unchanged"
	UndoLeft        = "left"
	UndoMoved       = "moved"
	UndoUnreachable = "unreachable"
	UndoFailed      = "failed"
)

// UndoneLink is what an undo did to a link, or would do.
type UndoneLink struct {
	Code
	Outcome   string   `json:"outcome" enum:"restored,deleted,unchanged,left,moved,unreachable,failed" doc:"restored: it is back at an earlier version. deleted: the actor had created or undeleted it. unchanged: it is already as it was. left: someone else has changed it since the actor first did. moved: it has another owner now. unreachable: its home region did not answer. failed: see detail."`
	Detail    string   `json:"detail,omitempty" doc:"Why it was not undone, worded for a person."`
	Version   uint64   `json:"version,omitempty" doc:"Its version before the actor's first change. Left out if the actor created it."`
	Fields    []string `json:"fields,omitempty" doc:"For restored, the fields that change."`
	LongURL   string   `json:"long_url,omitempty" doc:"For restored, the destination afterwards."`
	ChangedBy *Actor   `json:"changed_by,omitempty" doc:"For left, who else changed it last."`
}
