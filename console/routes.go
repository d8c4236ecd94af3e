package console

import (
	"net/http"

	"waypost/console/internal/rest"
	pb "waypost/proto"
)

const (
	read  = pb.Scope_SCOPE_READ
	write = pb.Scope_SCOPE_WRITE
	admin = pb.Scope_SCOPE_ADMIN
)

func (c *Console) addRoutes() {
	route := func(scope pb.Scope, pattern, id, summary string) rest.Route {
		return rest.Route{Scope: scope, Pattern: pattern, ID: id, Summary: summary}
	}
	created := func(r rest.Route) rest.Route {
		r.Status = http.StatusCreated
		return r
	}
	accepted := func(r rest.Route) rest.Route {
		r.Status = http.StatusAccepted
		return r
	}
	large := func(r rest.Route) rest.Route {
		r.BodyBytes = maxBulkBytes
		return r
	}
	gives := func(r rest.Route, types ...string) rest.Route {
		r.Produces = types
		return r
	}
	shorten := created(route(write, "POST /v1/shorten", "shorten", "Create a link"))
	shorten.Existing = true
	rest.Add(c.api, shorten, c.shorten)
	rest.Add(c.api, route(read, "GET /v1/links", "list-links", "List and search links"), c.listLinks)
	rest.Add(c.api, route(read, "GET /v1/links/{code}", "get-link", "Read a link"), c.getLink)
	rest.Add(c.api, route(write, "PATCH /v1/links/{code}", "edit-link", "Change the fields given; null clears one"), c.editLink)
	rest.Add(c.api, route(write, "PUT /v1/links/{code}", "put-link", "The same as PATCH"), c.editLink)
	rest.Add(c.api, route(write, "DELETE /v1/links/{code}", "delete-link", "Delete a link, keeping its stats and history"), c.deleteLink)
	rest.Add(c.api, route(write, "POST /v1/links/{code}/restore", "restore-link", "Undo or undelete, as a new version"), c.restoreLink)
	rest.Add(c.api, route(read, "GET /v1/links/{code}/history", "get-history", "List a link's changes, oldest first"), c.history)
	rest.Add(c.api, route(read, "GET /v1/links/{code}/codes", "list-codes", "List a link's codes"), c.listCodes)
	rest.Add(c.api, created(route(write, "POST /v1/links/{code}/codes", "add-code", "Give a link an extra code")), c.addCode)
	rest.Add(c.api, route(read, "GET /v1/links/{code}/dry-run", "dry-run", "Say where a visitor would go, and why"), c.dryRun)
	rest.Add(c.api, gives(route(read, "GET /v1/links/{code}/qr", "get-qr", "Draw a link's QR code"), pngType, svgType), c.qr)

	rest.Add(c.api, route(read, "GET /v1/links/{code}/stats", "get-stats", "Read a link's clicks"), c.stats)
	rest.Add(c.api, gives(route(read, "GET /v1/links/{code}/stats.csv", "get-stats-csv", "Read a link's clicks as CSV"), "text/csv"), asCSV(c, c.stats))
	rest.Add(c.api, gives(route(read, "GET /v1/links/{code}/live", "watch-link", "Follow a link's clicks, each second"), eventStreamType), c.liveLink)
	rest.Add(c.api, route(read, "GET /v1/stats", "get-all-stats", "Read the clicks of an owner, a tag or a domain"), c.allStats)
	rest.Add(c.api, gives(route(read, "GET /v1/stats.csv", "get-all-stats-csv", "The same as CSV"), "text/csv"), asCSV(c, c.allStats))
	rest.Add(c.api, gives(route(read, "GET /v1/live", "watch-all", "Follow the clicks of an owner or a domain, each second"), eventStreamType), c.liveAll)

	rest.Add(c.api, large(route(write, "POST /v1/bulk/create", "bulk-create", "Create up to 1,000 links")), c.bulkCreate)
	rest.Add(c.api, large(route(write, "POST /v1/bulk/edit", "bulk-edit", "Change up to 1,000 links")), c.bulkEdit)
	rest.Add(c.api, large(route(write, "POST /v1/bulk/delete", "bulk-delete", "Delete up to 1,000 links")), c.bulkDelete)
	upload := gives(route(write, "POST /v1/import", "import", "Import another shortener's export, or a spreadsheet"), linesType)
	upload.Upload = true
	rest.Add(c.api, upload, c.importFile)
	rest.Add(c.api, gives(route(read, "GET /v1/export", "export", "Export links"), linesType, "text/csv"), c.export)

	rest.Add(c.api, route(read, "GET /v1/domains", "list-domains", "List the domains that the caller can use"), c.listDomains)
	rest.Add(c.api, created(route(admin, "POST /v1/domains", "add-domain", "Register a domain")), c.addDomain)
	rest.Add(c.api, route(admin, "PATCH /v1/domains/{host}", "edit-domain", "Change the fields given; null clears one"), c.editDomain)
	rest.Add(c.api, route(admin, "DELETE /v1/domains/{host}", "remove-domain", "Stop serving a domain, keeping its links"), c.removeDomain)

	rest.Add(c.api, route(admin, "POST /v1/links/{code}/block", "block-link", "Stop a link, whatever its owner does"), c.blockLink)
	rest.Add(c.api, route(admin, "DELETE /v1/links/{code}/block", "unblock-link", "Lift a link's blocks"), c.unblockLink)
	rest.Add(c.api, route(admin, "POST /v1/owners/{name}/suspend", "suspend-owner", "Stop all of an owner's links and changes"), c.suspendOwner)
	rest.Add(c.api, route(admin, "DELETE /v1/owners/{name}/suspend", "reinstate-owner", "Lift a suspension"), c.reinstateOwner)
	rest.Add(c.api, route(admin, "GET /v1/blocks", "list-blocks", "List the blocked links and suspended owners"), c.listBlocks)
	rest.Add(c.api, accepted(route(admin, "POST /v1/links/{code}/erase", "erase-link", "Erase a link everywhere, for good")), c.eraseLink)
	rest.Add(c.api, accepted(route(admin, "POST /v1/owners/{name}/erase", "erase-owner", "Erase all of an owner's links, for good")), c.eraseOwner)
	rest.Add(c.api, route(admin, "GET /v1/erasures", "list-erasures", "List the erasures, and the regions that have confirmed them"), c.listErasures)

	rest.Add(c.api, route(admin, "GET /v1/status", "get-status", "Say how every process in every region is"), c.status)
	rest.Add(c.api, route(read, "GET /v1/me", "get-me", "Describe the calling key"), c.me)
	rest.Add(c.api, route(admin, "GET /v1/owners", "list-owners", "List the owners"), c.listOwners)
	rest.Add(c.api, created(route(admin, "POST /v1/owners", "create-owner", "Add a person or a team")), c.createOwner)
	rest.Add(c.api, route(read, "GET /v1/keys", "list-keys", "List the live API keys"), c.listKeys)
	rest.Add(c.api, created(route(write, "POST /v1/keys", "create-key", "Make an API key")), c.createKey)
	rest.Add(c.api, route(write, "DELETE /v1/keys/{id}", "revoke-key", "Revoke an API key"), c.revokeKey)
}
