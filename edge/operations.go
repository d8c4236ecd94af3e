package edge

import (
	"encoding/json"
	"net/http"
)

// Operations answers operators under /edge/. It asks for no key.
func (e *Edge) Operations() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /edge/hot", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, map[string]any{"links": e.hot.Links()})
	})
	return mux
}

func writeJSON(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // Fails only if the operator has gone.
}
