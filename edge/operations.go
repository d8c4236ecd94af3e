package edge

import (
	"encoding/json"
	"fmt"
	"net/http"

	"waypost/edge/internal/mode"
	pb "waypost/proto"
)

// Operations answers operators under /edge/. It asks for no key.
func (e *Edge) Operations() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /edge/hot", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, map[string]any{"links": e.hot.Links()})
	})
	mux.HandleFunc("GET /edge/mode", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, e.handler.clicks.Mode()) })
	mux.HandleFunc("PUT /edge/mode/{mode}", func(w http.ResponseWriter, r *http.Request) {
		forced, err := mode.Parse(r.PathValue("mode"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		e.handler.clicks.Force(forced)
		writeJSON(w, e.handler.clicks.Mode())
	})
	return mux
}

// Status returns the mode and the hottest links. The counters are in the metrics.
func (e *Edge) Status() *pb.EdgeStatus {
	const maxHotLinks = 20
	state := e.handler.clicks.Mode()
	links := e.hot.Links()
	status := &pb.EdgeStatus{Mode: fmt.Sprint(state.Mode), Reason: state.Reason}
	for _, l := range links[:min(len(links), maxHotLinks)] {
		status.Hot = append(status.Hot, &pb.HotLink{Key: &pb.LinkKey{Domain: l.Domain, Code: l.Code}, ClicksPerSecond: l.ClicksPerSecond})
	}
	return status
}

func writeJSON(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // Fails only if the operator has gone.
}
