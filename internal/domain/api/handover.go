package api

// Handover is the body of POST /v1/links/{code}/transfer.
type Handover struct {
	Owner  string `json:"owner" doc:"The new owner."`
	DryRun bool   `json:"dry_run,omitempty" doc:"Check everything and answer as if it were done, but change nothing."`
}

// BulkHandover is the body of POST /v1/bulk/transfer.
type BulkHandover struct {
	From   string  `json:"from" doc:"The owner who has the links now."`
	Owner  string  `json:"owner" doc:"The new owner."`
	Tag    *string `json:"tag,omitempty" nullable:"false" doc:"Only links with this tag, in any letter case. Without it, all of them. An empty one is refused. Deleted links move too."`
	DryRun bool    `json:"dry_run,omitempty" doc:"Check everything and answer as if it were done, but change nothing."`
	Cursor string  `json:"cursor,omitempty" doc:"The next_cursor of the call before."`
}

// HandoverPage is what one call of POST /v1/bulk/transfer did.
type HandoverPage struct {
	Links      []HandedOver `json:"links" nullable:"false" doc:"Each link that this call tried."`
	Moved      int          `json:"moved" doc:"How many of them have moved, or in a dry run would."`
	Failed     int          `json:"failed" doc:"How many of them have a problem."`
	NextCursor *string      `json:"next_cursor" doc:"Send the request again with this cursor to go on. Null once every link has been tried."`
}

// HandedOver is the outcome for one link.
type HandedOver struct {
	Code
	Problem *Problem `json:"problem,omitempty" doc:"Why the link has not moved."`
}
