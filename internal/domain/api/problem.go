package api

// Problem is the RFC 9457 document of every refusal and failure.
type Problem struct {
	Type   string `json:"type" example:"about:blank" doc:"Always about:blank: status tells the kind of problem."`
	Title  string `json:"title" example:"Conflict" doc:"The status's name."`
	Status int    `json:"status" example:"409" doc:"The HTTP status."`
	Detail string `json:"detail" doc:"The cause, worded for a person."`
	Field  string `json:"field,omitempty" doc:"The body field, parameter or header at fault."`

	NextCursor string `json:"next_cursor,omitempty" doc:"When the feed has missed events: the cursor that goes on after them."`
}

func (p *Problem) Error() string { return p.Detail }
