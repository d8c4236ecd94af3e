// Package dashboard holds the pages for owners and admins. They are plain modules that call the public API.
package dashboard

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"
)

//go:embed app
var files embed.FS

// With trusted types required and none allowed, no script can turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Only the dashboard shows pictures from elsewhere: a card's, when its editor asks for it.
const (
	ownPictures = "; img-src 'self'"
	anyPictures = ownPictures + " https:"
)

// The mime package reads the host's table, which on Windows can label a script as plain text.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8",
	".svg": "image/svg+xml", ".json": "application/json",
}

// Serve answers with the file that the path names, or with index.html if it names none.
func Serve(w http.ResponseWriter, r *http.Request) {
	serve(w, r, cmp.Or(r.PathValue("file"), "index.html"), policy+anyPictures)
}

// ServeShare answers with the page of shared stats, which is the same for every share.
func ServeShare(w http.ResponseWriter, r *http.Request) {
	serve(w, r, "share.html", policy+ownPictures)
}

func serve(w http.ResponseWriter, r *http.Request, name, securityPolicy string) {
	data, err := files.ReadFile("app/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	hash := sha256.Sum256(data)
	w.Header().Set("Content-Type", types[path.Ext(name)])
	w.Header().Set("Content-Security-Policy", securityPolicy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`W/"%x"`, hash[:8])) // Weak, since it stands for the compressed file too.
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}
