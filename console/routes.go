package console

import (
	"net/http"
	"reflect"

	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

func route(action access.Action, pattern, id, summary string) rest.Route {
	return rest.Route{Action: action, Pattern: pattern, ID: id, Summary: summary}
}

func created(r rest.Route) rest.Route {
	r.Status = http.StatusCreated
	return r
}

func accepted(r rest.Route) rest.Route {
	r.Status = http.StatusAccepted
	return r
}

func large(r rest.Route) rest.Route {
	r.BatchBytes = maxBulkBytes
	r.StreamsJSON = reflect.TypeFor[api.BulkResult]()
	return r
}

func gives(r rest.Route, types ...string) rest.Route {
	r.Produces = types
	return r
}

func (c *Console) addRoutes() {
	s := c.service
	shorten := created(route(access.CreateLink, "POST /v1/shorten", "shorten", "Create a link"))
	shorten.Existing = true
	rest.Add(c.api, shorten, c.shorten)
	rest.Add(c.api, route(access.Read, "GET /v1/links", "list-links", "List and search links"), rest.WithParams(s.Links))
	rest.Add(c.api, route(access.Read, "GET /v1/links/{code}", "get-link", "Read a link"), c.getLink)
	rest.Add(c.api, route(access.ChangeLink, "PATCH /v1/links/{code}", "edit-link", "Change the fields given; null clears one"), c.editLink)
	rest.Add(c.api, route(access.ChangeLink, "PUT /v1/links/{code}", "put-link", "The same as PATCH"), c.editLink)
	rest.Add(c.api, route(access.ChangeLink, "DELETE /v1/links/{code}", "delete-link", "Delete a link, keeping its stats and history"), c.deleteLink)
	rest.Add(c.api, route(access.ChangeLink, "POST /v1/links/{code}/restore", "restore-link", "Undo or undelete, as a new version"), c.restoreLink)
	rest.Add(c.api, route(access.HandOver, "POST /v1/links/{code}/transfer", "transfer-link", "Hand a link over to another owner"), c.handOverLink)
	rest.Add(c.api, route(access.Read, "GET /v1/links/{code}/history", "get-history", "List a link's changes, oldest first"), rest.WithParams(s.History))
	rest.Add(c.api, route(access.Read, "GET /v1/links/{code}/codes", "list-codes", "List a link's codes"), rest.WithParams(s.Codes))
	rest.Add(c.api, created(route(access.CreateLink, "POST /v1/links/{code}/codes", "add-code", "Give a link an extra code")), c.addCode)
	rest.Add(c.api, route(access.Read, "GET /v1/links/{code}/dry-run", "dry-run", "Say where a visitor would go, and why"), rest.WithParams(s.DryRun))
	rest.Add(c.api, drawsQR(route(access.Read, "GET /v1/links/{code}/qr", "get-qr", "Draw a link's QR code"), pngType, svgType), c.qr)
	rest.Add(c.api, drawsQR(route(access.Read, "GET /v1/tags/{tag}/qr", "get-tag-qr", "Draw the QR codes of a tag's links, up to 1,000, as a ZIP file"), zipType), c.tagQR)

	rest.Add(c.api, route(access.Read, "GET /v1/links/{code}/stats", "get-stats", "Read a link's clicks"), rest.WithParams(s.LinkStats))
	rest.Add(c.api, gives(route(access.Read, "GET /v1/links/{code}/stats.csv", "get-stats-csv", "Read a link's clicks as CSV"), "text/csv"), asCSV(c, s.LinkStats))
	rest.Add(c.api, gives(route(access.Read, "GET /v1/links/{code}/live", "watch-link", "Follow a link's clicks, each second"), eventStreamType), asEvents(c, s.WatchLink))
	rest.Add(c.api, route(access.Read, "GET /v1/stats", "get-all-stats", "Read the clicks of an owner, a tag or a domain"), rest.WithParams(s.AllStats))
	rest.Add(c.api, gives(route(access.Read, "GET /v1/stats.csv", "get-all-stats-csv", "The same as CSV"), "text/csv"), asCSV(c, s.AllStats))
	rest.Add(c.api, gives(route(access.Read, "GET /v1/live", "watch-all", "Follow the clicks of an owner or a domain, each second"), eventStreamType), asEvents(c, s.WatchAll))
	rest.Add(c.api, accepted(route(access.ReportConversion, "POST /v1/conversions", "report-conversion", "Report that a click led to a sign-up or a sale")), rest.WithBody(s.ReportConversion))
	rest.Add(c.api, route(access.CreateLink, "GET /v1/unknown-codes", "list-unknown-codes", "List the codes without a link that people ask for most"), rest.WithParams(s.UnknownCodes))
	c.addShareRoutes()
	c.addEventRoutes()

	rest.Add(c.api, large(route(access.CreateLink, "POST /v1/bulk/create", "bulk-create", "Create up to 1,000 links")), c.bulkCreate)
	rest.Add(c.api, large(route(access.ChangeLink, "POST /v1/bulk/edit", "bulk-edit", "Change up to 1,000 links")), c.bulkEdit)
	rest.Add(c.api, large(route(access.ChangeLink, "POST /v1/bulk/delete", "bulk-delete", "Delete up to 1,000 links")), c.bulkDelete)
	rest.Add(c.api, route(access.HandOver, "POST /v1/bulk/transfer", "bulk-transfer", "Hand over a tag's links or all of an owner's, up to 1,000 in a call"), c.handOverMany)
	upload := gives(route(access.CreateLink, "POST /v1/import", "import", "Import another shortener's export, or a spreadsheet"), linesType)
	upload.Upload = true
	rest.Add(c.api, upload, c.importFile)
	visits := route(access.ChangeLink, "POST /v1/import/visits", "import-visits", "Add links' visits at another shortener to their stats")
	visits.BatchBytes = maxBulkBytes
	rest.Add(c.api, visits, c.importVisits)
	rest.Add(c.api, gives(route(access.Read, "GET /v1/export", "export", "Export links"), linesType, "text/csv"), c.export)

	rest.Add(c.api, route(access.Audit, "GET /v1/audit", "list-audit", "List who changed what, the latest first"), rest.WithParams(s.Audit))
	rest.Add(c.api, gives(route(access.Audit, "GET /v1/audit/export", "export-audit", "Export the audit trail"), linesType, "text/csv"), c.exportAudit)
	undo := route(access.Undo, "POST /v1/undo", "undo", "Undo what a key or a person did to links since a time")
	undo.StreamsJSON = reflect.TypeFor[api.UndoResult]()
	rest.Add(c.api, undo, c.undo)

	rest.Add(c.api, route(access.Read, "GET /v1/domains", "list-domains", "List the domains that the caller can use"), rest.Plain(s.Domains))
	rest.Add(c.api, created(route(access.Administer, "POST /v1/domains", "add-domain", "Register a domain")), c.addDomain)
	rest.Add(c.api, route(access.Administer, "PATCH /v1/domains/{host}", "edit-domain", "Change the fields given; null clears one"), c.editDomain)
	rest.Add(c.api, route(access.Administer, "DELETE /v1/domains/{host}", "remove-domain", "Stop serving a domain, keeping its links"), rest.NoContent(s.RemoveDomain))

	rest.Add(c.api, route(access.Administer, "POST /v1/links/{code}/block", "block-link", "Stop a link, whatever its owner does"), c.blockLink)
	rest.Add(c.api, route(access.Administer, "DELETE /v1/links/{code}/block", "unblock-link", "Lift a link's blocks"), rest.NoContent(s.Unblock))
	rest.Add(c.api, route(access.Administer, "POST /v1/owners/{name}/suspend", "suspend-owner", "Stop all of an owner's links and changes"), c.suspendOwner)
	rest.Add(c.api, route(access.Administer, "DELETE /v1/owners/{name}/suspend", "reinstate-owner", "Lift a suspension"), rest.NoContent(s.Reinstate))
	rest.Add(c.api, route(access.Oversee, "GET /v1/blocks", "list-blocks", "List the blocked links and suspended owners"), rest.WithParams(s.Blocks))
	rest.Add(c.api, accepted(route(access.Administer, "POST /v1/links/{code}/erase", "erase-link", "Erase a link everywhere, for good")), rest.WithParams(s.EraseLink))
	rest.Add(c.api, accepted(route(access.Administer, "POST /v1/owners/{name}/erase", "erase-owner", "Erase all of an owner's links, for good")), rest.WithParams(s.EraseOwner))
	rest.Add(c.api, route(access.Oversee, "GET /v1/erasures", "list-erasures", "List the erasures, and the regions that have confirmed them"), rest.WithParams(s.Erasures))

	rest.Add(c.api, route(access.Oversee, "GET /v1/status", "get-status", "Say how every process in every region is"), rest.Plain(s.Status))
	rest.Add(c.api, route(access.Oversee, "GET /v1/status/history", "get-status-history", "Say how each region has been for the last 15 minutes"), rest.Plain(s.StatusHistory))
	rest.Add(c.api, route(access.Oversee, "GET /v1/stats-stores", "list-stats-stores", "List this region's stats stores"), rest.Plain(s.StatsStores))
	rest.Add(c.api, route(access.Administer, "DELETE /v1/stats-stores/{id}", "retire-stats-store", "Stop waiting for a stats store that is gone"), rest.NoContent(s.RetireStatsStore))
	rest.Add(c.api, route(access.Read, "GET /v1/me", "get-me", "Describe the calling key"), rest.Plain(s.Me))
	rest.Add(c.api, route(access.Oversee, "GET /v1/owners", "list-owners", "List the owners"), rest.WithParams(s.Owners))
	rest.Add(c.api, created(route(access.Administer, "POST /v1/owners", "create-owner", "Add a person or a team")), rest.WithBody(s.CreateOwner))
	rest.Add(c.api, route(access.SetOwner, "PATCH /v1/owners/{name}", "edit-owner", "Change the fields given; null clears one"), c.editOwner)
	rest.Add(c.api, route(access.Read, "GET /v1/keys", "list-keys", "List the live and the lately expired API keys"), rest.WithParams(s.Keys))
	rest.Add(c.api, route(access.PreviewRevocation, "GET /v1/keys/{id}/revocation", "preview-revocation", "Say what revoking an API key would end"), rest.WithParams(s.PreviewRevocation))
	rest.Add(c.api, created(route(access.CreateKey, "POST /v1/keys", "create-key", "Make an API key")), rest.WithBody(s.CreateKey))
	rest.Add(c.api, route(access.RevokeKey, "DELETE /v1/keys/{id}", "revoke-key", "Revoke an API key"), rest.NoContent(s.RevokeKey))
}
