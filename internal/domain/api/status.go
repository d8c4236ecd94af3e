package api

import "time"

// Status answers GET /v1/status.
type Status struct {
	Processes []Process   `json:"processes" nullable:"false" doc:"Every process that has answered lately, in any region."`
	HotLinks  []HotLink   `json:"hot_links" nullable:"false" doc:"The links that edges have pinned, the busiest first."`
	Slowed    []Slowed    `json:"slowed" nullable:"false" doc:"The owners whom a limit has held back in the last 10 minutes, the latest first."`
	Logs      []LogStatus `json:"logs" nullable:"false" doc:"The logs, mirrors and buckets in each region's NATS."`
	Scanners  []Scanner   `json:"scanners,omitempty" doc:"Each region's scanning of destinations, for each service that is on."`
}

// LogStatus describes a log, a mirror or a bucket in one region's NATS.
type LogStatus struct {
	Region          string      `json:"region" doc:"The region whose NATS holds it."`
	Origin          string      `json:"origin" doc:"The region that it comes from. If that is another, it is a mirror."`
	Name            string      `json:"name" doc:"The stream's name: LINKS, CONTROL, CLICKS, or KV_ and a bucket's name."`
	WantedReplicas  int         `json:"wanted_replicas" doc:"How many NATS servers should have it."`
	Replicas        int         `json:"replicas" doc:"How many it is placed on. 0 if it does not answer."`
	CurrentReplicas int         `json:"current_replicas" doc:"How many have all of it."`
	Bytes           uint64      `json:"bytes" doc:"Its size on one server."`
	MaxBytes        int64       `json:"max_bytes,omitempty" doc:"The size at which a click log drops its oldest clicks, and any other refuses more."`
	MaxAgeSeconds   float64     `json:"max_age_seconds,omitempty" doc:"How long it keeps a message."`
	Readers         []LogReader `json:"readers,omitempty" doc:"For a click log, the stats stores and regions that read it."`
	Problems        []string    `json:"problems" nullable:"false" doc:"What needs an operator's attention, in words."`
}

// LogReader is a stats store or another region that reads a click log.
type LogReader struct {
	Name        string  `json:"name" doc:"The stats store or the region."`
	UnreadShare float64 `json:"unread_share" doc:"How much of the log's size or age its unread clicks take up. At 1 they are dropped."`
}

// Slowed says how often one limit has held one owner back at one process.
type Slowed struct {
	Owner   string    `json:"owner" doc:"The owner who asked, or whose link was visited."`
	Limit   string    `json:"limit" doc:"The flag that sets the limit, without dashes."`
	Reason  string    `json:"reason" doc:"The limit in words, with its value."`
	Process string    `json:"process" doc:"The name of the process."`
	Delayed uint64    `json:"delayed" doc:"How often work had to wait."`
	Refused uint64    `json:"refused" doc:"How often work was turned away. An import or a bulk call tries again by itself."`
	LastAt  time.Time `json:"last_at" doc:"When that last happened."`
}

// Process is a running Waypost, in any region.
type Process struct {
	Name                string             `json:"name" doc:"Its host, and an id that is new at each start."`
	Region              string             `json:"region" doc:"The region that it runs in."`
	Roles               []string           `json:"roles" nullable:"false" doc:"The roles that it runs, such as edge or writer."`
	Silent              bool               `json:"silent" doc:"It has stopped answering, so the rest is old."`
	Unready             string             `json:"unready,omitempty" doc:"Why it is not ready."`
	BehindSeconds       map[string]float64 `json:"behind_seconds,omitempty" doc:"How old its copy of each region's links may be."`
	ProjectorLagEvents  *float64           `json:"projector_lag_events,omitempty" doc:"How many events its projector has yet to store."`
	AnalyticsLagBatches *float64           `json:"analytics_lag_batches,omitempty" doc:"How many batches of clicks its analytics has yet to take in."`
	Edge                *EdgeStatus        `json:"edge,omitempty" doc:"Its edge, if it runs one."`
}

// EdgeStatus describes an edge. Its rates cover the time since the previous status request.
type EdgeStatus struct {
	Mode              string   `json:"mode" doc:"How much click detail it keeps: NORMAL, DEGRADED, STALLED or RECOVERY."`
	Reason            string   `json:"reason" doc:"Why it is in that mode."`
	RequestsPerSecond *float64 `json:"requests_per_second" doc:"Since the previous status request. Null at the first."`
	CacheHitShare     *float64 `json:"cache_hit_share" doc:"From 0 to 1. Without lookups meanwhile, since the edge's start."`
}

// HotLink is a link that the edges have pinned.
type HotLink struct {
	Code
	ClicksPerSecond float64 `json:"clicks_per_second" doc:"At the busiest edge."`
}

// StatusHistory answers GET /v1/status/history.
type StatusHistory struct {
	Start       time.Time       `json:"start" doc:"When the first step began."`
	StepSeconds int             `json:"step_seconds" doc:"How long each step is."`
	Regions     []RegionHistory `json:"regions" nullable:"false" doc:"Each region's series. A series has a value for every step, oldest first, which is null where nothing is known."`
}

// RegionHistory has a series for each figure, and not an object for each step, which would be four times the size.
type RegionHistory struct {
	Region                  string     `json:"region" doc:"The region's name."`
	Silent                  bool       `json:"silent" doc:"None of its processes answers, so the series hold only what they sent earlier."`
	ProcessesWithoutHistory int        `json:"processes_without_history" doc:"How many of its processes are too old to keep a history. The series leave them out."`
	Edges                   []int      `json:"edges" nullable:"false" doc:"How many edges each step's figures cover."`
	RequestsPerSecond       []*float64 `json:"requests_per_second" nullable:"false" doc:"Answers to visitors, at all of those edges together."`
	LatencyP50Seconds       []*float64 `json:"latency_p50_seconds" nullable:"false" doc:"The median time from having read a request to having its answer ready. Edges time 1 in 16 requests, so a quiet step can have none."`
	LatencyP99Seconds       []*float64 `json:"latency_p99_seconds" nullable:"false" doc:"The 99th percentile of that time. Both are estimated from the edges' merged histograms, which end at 5 s."`
	CacheHitShare           []*float64 `json:"cache_hit_share" nullable:"false" doc:"The share of lookups that the edges' caches answered, from 0 to 1."`
	Mode                    []*string  `json:"mode" nullable:"false" doc:"The worst mode of any edge at the step's end: from the best, NORMAL, RECOVERY, DEGRADED or STALLED."`
	BehindSeconds           []*float64 `json:"behind_seconds" nullable:"false" doc:"How old the oldest copy of any region's links may be, among its processes."`
	ProjectorLagEvents      []*float64 `json:"projector_lag_events" nullable:"false" doc:"How many events its slowest projector has yet to store."`
	AnalyticsLagBatches     []*float64 `json:"analytics_lag_batches" nullable:"false" doc:"How many batches of clicks its slowest analytics has yet to take in."`
}

// ModesFromBest orders an edge's modes by the pressure that they show.
var ModesFromBest = []string{"NORMAL", "RECOVERY", "DEGRADED", "STALLED"}
