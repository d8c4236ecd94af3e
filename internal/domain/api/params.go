package api

import "time"

// The types in this file are the parameters of calls, as they stand in a route's path and query.

// LinkParams name a link.
type LinkParams struct {
	Code   string `path:"code"`
	Domain string `query:"domain" doc:"The short domain. Without it, the default one."`
}

// OwnerParams name an owner.
type OwnerParams struct {
	Name string `path:"name"`
}

// HostParams name a domain.
type HostParams struct {
	Host string `path:"host"`
}

// KeyParams name an API key.
type KeyParams struct {
	ID string `path:"id"`
}

// KeyListParams pick keys.
type KeyListParams struct {
	Owner string `query:"owner" doc:"Admins only. Without it, admins see every owner's keys."`
}

// AmongParams pick many links.
type AmongParams struct {
	Owner  string `query:"owner" doc:"Admins only. Without it, admins see every owner's links."`
	Domain string `query:"domain" doc:"Without it, every domain."`
}

// RangeParams pick a part of a list that is held in memory.
type RangeParams struct {
	Offset int `query:"offset" minimum:"0"`
	Limit  int `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// ListParams pick a page of links.
type ListParams struct {
	Search  string `query:"q" doc:"Words that must all occur in the code, title, tags or destination."`
	Tag     string `query:"tag"`
	Sort    string `query:"sort" doc:"newest (the default), oldest, updated or clicks."`
	Deleted bool   `query:"deleted" doc:"List the deleted links instead of the live ones."`
	Owner   string `query:"owner" doc:"Admins only. Without it, admins see every owner's links."`
	Host    string `query:"host" doc:"Only links with a destination on this host or its subdomains, rules and fallback included."`
	Domain  string `query:"domain" doc:"The short domain, or * for one after the other. Without it, the default one; with host, all."`
	Trend   bool   `query:"trend" doc:"Add each link's clicks on the last 14 days."`
	Cursor  string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit   int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
}

// HistoryParams pick a page of a link's changes.
type HistoryParams struct {
	LinkParams
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"200" default:"100"`
}

// DryRunParams describe a visit to a link.
type DryRunParams struct {
	LinkParams
	IP        string    `query:"ip" doc:"The visitor's address. With user_agent, it settles the side of a split."`
	UserAgent string    `query:"user_agent"`
	Language  string    `query:"language" doc:"A tag such as de, or a whole Accept-Language header."`
	Query     string    `query:"query" doc:"The visit's query string."`
	At        time.Time `query:"at" doc:"Now by default."`
	Country   string    `query:"country" doc:"Instead of what ip tells."`
	Device    string    `query:"device" doc:"Instead of what user_agent tells."`
	OS        string    `query:"os" doc:"Instead of what user_agent tells."`
}

// LinkStatsParams ask for one link's stats.
type LinkStatsParams struct {
	LinkParams
	StatsParams
}

// AllStatsParams ask for the stats of many links together.
type AllStatsParams struct {
	AmongParams
	Tag string `query:"tag" doc:"Only the links that have this tag now."`
	StatsParams
}

// ImportParams say how a file is read, and where its links go.
type ImportParams struct {
	Domain    string `query:"domain" doc:"Where codes land whose own host is not registered. Without it, the default domain."`
	Merge     bool   `query:"merge" doc:"Let the codes of several such hosts land there together."`
	Owner     string `query:"owner" doc:"Admins only: the owner of every link."`
	DryRun    bool   `query:"dry_run" doc:"Check every row, and change nothing."`
	Update    bool   `query:"update" doc:"Change the links whose codes exist, instead of skipping them."`
	Columns   string `query:"columns" doc:"Fields and their columns, by name or number." example:"long_url=Target,code=2"`
	DateOrder string `query:"date_order" enum:"dmy,mdy" doc:"For dates such as 03/04/2026."`
	TZ        string `query:"tz" doc:"The IANA time zone of times without one. UTC by default."`
	Encoding  string `query:"encoding" doc:"For a file that is neither Unicode nor Windows-1252."`
	Sheet     string `query:"sheet" doc:"For a workbook with several sheets of links."`
}
