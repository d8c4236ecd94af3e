package console_test

import (
	"net/http"
	"testing"

	"waypost/internal/testing/rig"
)

func TestPublicFilesAreCompressedForThoseWhoAsk(t *testing.T) {
	_, _, ana := alone(t)
	get := func(target string, header rig.Header) *rig.Response {
		t.Helper()
		response, err := rig.Send(t.Context(), ana.Server, rig.Request{Target: target, Header: header})
		if err != nil {
			t.Fatal(err)
		}
		return response
	}
	for _, target := range []string{"/openapi.json", "/app/app.js", "/app/world.json"} {
		plain := get(target, nil)
		small := get(target, rig.Header{"Accept-Encoding": "gzip, zstd"})
		if encoding := plain.Header.Get("Content-Encoding"); encoding != "" {
			t.Errorf("%s came unasked in %s", target, encoding)
		}
		if encoding := small.Header.Get("Content-Encoding"); encoding != "gzip" || len(small.Body) > len(plain.Body)/2 {
			t.Errorf("%s: %d of %d bytes, in %q", target, len(small.Body), len(plain.Body), encoding)
		}
	}

	header := rig.Header{"Accept-Encoding": "gzip"}
	header["If-None-Match"] = get("/app/app.js", header).Header.Get("ETag")
	if status := get("/app/app.js", header).Status; status != http.StatusNotModified {
		t.Errorf("an unchanged file got %d", status)
	}
}
