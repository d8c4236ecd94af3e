package e2e

import (
	"net/http"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func TestALinkSetsItsStatusAndCacheLifetime(t *testing.T) {
	ana := begin(t)
	link := ana.create(api.NewLink{LongURL: somewhere, RedirectStatus: new(uint32(301)), CacheTTLSeconds: new(uint32(60))})
	visit := func(status int, cacheControl string) {
		t.Helper()
		response := ana.visit(rig.Request{Target: "/" + link.Code})
		equal(t, "status", response.Status, status)
		equal(t, "Cache-Control", response.Header.Get("Cache-Control"), cacheControl)
	}
	visit(http.StatusMovedPermanently, "public, max-age=60")
	ana.edit(link.Code, api.Edit{Clear: []string{"cache_ttl_seconds"}})
	visit(http.StatusMovedPermanently, "no-store")
	equal(t, "status once cleared", ana.edit(link.Code, api.Edit{Clear: []string{"redirect_status"}}).RedirectStatus, http.StatusFound)
	visit(http.StatusFound, "no-store")
	ana.awaitClicks(link.Code, 3, 0)

	refused(t, failure(ana.Edit(t.Context(), link.Code, api.Edit{RedirectStatus: new(uint32(200))})), 422, "redirect_status", "301")
	refused(t, failure(ana.Edit(t.Context(), link.Code, api.Edit{CacheTTLSeconds: new(uint32(1e9))})), 422, "cache_ttl_seconds", "2592000")
}
