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
	rest.Add(c.api, created(route(write, "POST /v1/shorten", "shorten", "Create a link")), c.shorten)
	rest.Add(c.api, route(read, "GET /v1/links", "list-links", "List and search links"), c.listLinks)
	rest.Add(c.api, route(read, "GET /v1/links/{code}", "get-link", "Read a link"), c.getLink)
	rest.Add(c.api, route(write, "PATCH /v1/links/{code}", "edit-link", "Change the fields given; null clears one"), c.editLink)
	rest.Add(c.api, route(write, "PUT /v1/links/{code}", "put-link", "The same as PATCH"), c.editLink)
	rest.Add(c.api, route(write, "DELETE /v1/links/{code}", "delete-link", "Delete a link, keeping its stats and history"), c.deleteLink)
	rest.Add(c.api, route(write, "POST /v1/links/{code}/restore", "restore-link", "Undo or undelete, as a new version"), c.restoreLink)
	rest.Add(c.api, route(read, "GET /v1/links/{code}/history", "get-history", "List a link's changes, oldest first"), c.history)
	rest.Add(c.api, route(read, "GET /v1/links/{code}/stats", "get-stats", "Read a link's clicks"), c.stats)
	rest.Add(c.api, route(admin, "POST /v1/links/{code}/block", "block-link", "Stop a link, whatever its owner does"), c.blockLink)
	rest.Add(c.api, route(admin, "DELETE /v1/links/{code}/block", "unblock-link", "Lift a link's blocks"), c.unblockLink)

	rest.Add(c.api, route(read, "GET /v1/me", "get-me", "Describe the calling key"), c.me)
	rest.Add(c.api, route(admin, "GET /v1/owners", "list-owners", "List the owners"), c.listOwners)
	rest.Add(c.api, created(route(admin, "POST /v1/owners", "create-owner", "Add a person or a team")), c.createOwner)
	rest.Add(c.api, route(read, "GET /v1/keys", "list-keys", "List the live API keys"), c.listKeys)
	rest.Add(c.api, created(route(write, "POST /v1/keys", "create-key", "Make an API key")), c.createKey)
	rest.Add(c.api, route(write, "DELETE /v1/keys/{id}", "revoke-key", "Revoke an API key"), c.revokeKey)
}
