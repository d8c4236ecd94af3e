package api

import "time"

// Scanner says how far one region has come with one scanning service.
type Scanner struct {
	Region         string     `json:"region" doc:"The region whose links it scans."`
	Service        string     `json:"service" doc:"web-risk or hook."`
	Process        string     `json:"process" doc:"The name of the process that does the scanning."`
	Down           bool       `json:"down" doc:"The service fails or has asked for a pause, so changes wait."`
	BacklogSeconds float64    `json:"backlog_seconds" doc:"The age of the oldest change that is not checked. 0 if there is none."`
	Retrying       int        `json:"retrying" doc:"How many destinations got no verdict, and will be tried again."`
	ClickedWaiting int        `json:"clicked_waiting" doc:"How many clicked links wait for their daily check."`
	EarlierLinksAt *time.Time `json:"earlier_links_at,omitempty" doc:"While the links from before scanning began are checked: the time of the change that this has reached."`
	LastError      string     `json:"last_error,omitempty" doc:"The latest failure since the process started."`
	LastErrorAt    *time.Time `json:"last_error_at,omitempty" doc:"When that happened."`
}
