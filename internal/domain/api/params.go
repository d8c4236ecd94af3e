package api

import "time"

// The types in this file are the parameters of calls, as they stand in a route's path and query.

// LinkParams name a link.
type LinkParams struct {
	Code   string `path:"code" doc:"One of the link's codes. A slash in it is written as %2F."`
	Domain string `query:"domain" doc:"The short domain. Without it, the default domain of the caller's owner if that has the link, and otherwise the server's."`
}

// OwnerParams name an owner.
type OwnerParams struct {
	Name string `path:"name" doc:"The owner's name."`
}

// HostParams name a domain.
type HostParams struct {
	Host string `path:"host" doc:"The short domain's host name."`
}

// KeyParams name an API key.
type KeyParams struct {
	ID string `path:"id" doc:"The key's id, as the list of keys gives it."`
}

// RevokeParams name an API key to revoke.
type RevokeParams struct {
	KeyParams
	Descendants bool `query:"descendants" doc:"Also revoke the keys that it made, directly or through others, and any that it still makes before every region knows."`
}

// OwnerListParams pick owners.
type OwnerListParams struct {
	Search string `query:"q" maxLength:"256" doc:"Only those whose name contains this, in any letter case."`
	Offset int    `query:"offset" minimum:"0" doc:"How many to skip."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"The most to give. Without it, all."`
}

// KeyListParams pick keys.
type KeyListParams struct {
	Owner string `query:"owner" doc:"Admins only. Without it, admins see every owner's keys."`
}

// AmongParams pick many links.
type AmongParams struct {
	Owner  string `query:"owner" doc:"Admins only. Without it, admins see every owner's links."`
	Domain string `query:"domain" doc:"Only the links of this short domain. Without it, every domain."`
}

// RangeParams pick a part of a list that is held in memory.
type RangeParams struct {
	Offset int `query:"offset" minimum:"0" doc:"How many items to skip."`
	Limit  int `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The most items to give."`
}

// ListParams pick a page of links.
type ListParams struct {
	Search  string `query:"q" doc:"Words that must all occur in a link's codes, title, tags or destination, whatever their letter case, accents and width. A short URL finds its link."`
	Tag     string `query:"tag" doc:"Only links with this tag, in any letter case."`
	Sort    string `query:"sort" doc:"newest (the default), oldest, updated or clicks."`
	Deleted bool   `query:"deleted" doc:"List the deleted links instead of the live ones."`
	Owner   string `query:"owner" doc:"Admins only. Without it, admins see every owner's links."`
	Host    string `query:"host" doc:"Only links with a destination on this host or its subdomains, rules and fallback included."`
	Domain  string `query:"domain" doc:"The short domain, or * for all: in one order if sort is given, otherwise one after the other. Without it, the server's default domain; with host, a short URL of another domain in q, or an owner that has a default domain of its own, all."`
	Trend   bool   `query:"trend" doc:"Add each link's clicks on the last 14 days."`
	Cursor  string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit   int    `query:"limit" minimum:"1" maximum:"200" default:"50" doc:"The most links on a page."`
}

// HistoryParams pick a page of a link's changes.
type HistoryParams struct {
	LinkParams
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"200" default:"100" doc:"The most changes on a page."`
}

// DryRunParams describe a visit to a link.
type DryRunParams struct {
	LinkParams
	IP        string    `query:"ip" doc:"The visitor's address. With user_agent, it settles the side of a split."`
	UserAgent string    `query:"user_agent" doc:"The visitor's User-Agent header."`
	Language  string    `query:"language" doc:"A tag such as de, or a whole Accept-Language header."`
	Query     string    `query:"query" doc:"The visit's query string."`
	Path      string    `query:"path" doc:"What follows the code in the visit's path, for a link with forward_path."`
	At        time.Time `query:"at" doc:"When the visit takes place. Now by default."`
	Country   string    `query:"country" doc:"The visitor's country, such as DE, instead of what ip tells."`
	Device    string    `query:"device" doc:"The visitor's kind of device, instead of what user_agent tells."`
	OS        string    `query:"os" doc:"The visitor's operating system, instead of what user_agent tells."`
}

// LinkStatsParams ask for one link's stats.
type LinkStatsParams struct {
	LinkParams
	StatsParams
	Goal string `query:"goal" maxLength:"64" doc:"The conversion event by which splits are judged. By default, the one that most clicks led to."`
}

// AllStatsParams ask for the stats of many links together.
type AllStatsParams struct {
	AmongParams
	Tag string `query:"tag" doc:"Only the links that have this tag now."`
	StatsParams
}

// ImportParams say how a file is read, and where its links go.
type ImportParams struct {
	Domain    string `query:"domain" doc:"Where codes land whose own host is not registered. Without it, the owner's default domain; for a Waypost's export, the server's."`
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
