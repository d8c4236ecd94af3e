package api

// Problem is the RFC 9457 document of every refusal and failure.
type Problem struct {
	Type   string `json:"type" example:"about:blank"`
	Title  string `json:"title" example:"Conflict"`
	Status int    `json:"status" example:"409"`
	Detail string `json:"detail" doc:"The cause, worded for a person."`
	Field  string `json:"field,omitempty" doc:"The body field, parameter or header at fault."`
}

func (p *Problem) Error() string { return p.Detail }
