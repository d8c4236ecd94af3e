package rig

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// ScanKey is the key, and the hook's token, that a ScanService takes.
const ScanKey = "a-key-for-scanning"

// ScanService is Web Risk's uris:search as Google describes it, and a scan hook under /hook, on loopback.
type ScanService struct {
	*httptest.Server

	mu     sync.Mutex
	listed map[string][]string
	status func(destination string) int
	asked  []string
}

// NewScanService starts one that finds everything clean. Close it.
func NewScanService() *ScanService {
	s := &ScanService{listed: map[string][]string{}, status: func(string) int { return http.StatusOK }}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/uris:search", s.search)
	routes.HandleFunc("POST /hook", s.hook)
	s.Server = httptest.NewServer(routes)
	return s
}

// WebRiskArgs are the flags of serve that use it as Web Risk.
func (s *ScanService) WebRiskArgs() []string {
	return []string{"--web-risk-url", s.URL, "--web-risk-key", ScanKey}
}

// HookArgs are the flags of serve that use it as a hook.
func (s *ScanService) HookArgs() []string {
	return []string{"--scan-hook", s.URL + "/hook", "--scan-hook-token", ScanKey}
}

// List puts a destination on these threat lists, and on no other.
func (s *ScanService) List(destination string, threats ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed[destination] = threats
}

// AnswerWith has each call answered with a status of the test's choice. The calls to it come one at a time.
func (s *ScanService) AnswerWith(status func(destination string) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

// Asked lists the destinations of all calls so far, in order.
func (s *ScanService) Asked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func (s *ScanService) look(destination string) (threats []string, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, destination)
	return slices.Clone(s.listed[destination]), s.status(destination)
}

type object = map[string]any

func (s *ScanService) search(w http.ResponseWriter, request *http.Request) {
	destination, lists := request.URL.Query().Get("uri"), request.URL.Query()["threatTypes"]
	known := []string{"MALWARE", "SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE", "SOCIAL_ENGINEERING_EXTENDED_COVERAGE"}
	isUnknown := func(list string) bool { return !slices.Contains(known, list) }
	threats, status := s.look(destination)
	threats = slices.DeleteFunc(threats, func(threat string) bool { return !slices.Contains(lists, threat) })
	switch {
	case request.Header.Get("X-Goog-Api-Key") != ScanKey:
		writeGoogleError(w, http.StatusBadRequest, "bad key", "API_KEY_INVALID")
	case destination == "" || len(lists) == 0 || slices.ContainsFunc(lists, isUnknown):
		writeGoogleError(w, http.StatusBadRequest, "bad request", "")
	case status == http.StatusTooManyRequests:
		writeGoogleError(w, status, "over the quota", "RATE_LIMIT_EXCEEDED")
	case status != http.StatusOK:
		writeGoogleError(w, status, "cannot search for "+destination, "")
	case len(threats) == 0:
		_, _ = io.WriteString(w, "{}\n")
	default:
		_ = json.NewEncoder(w).Encode(object{"threat": object{"threatTypes": threats, "expireTime": time.Now().UTC().Add(5 * time.Minute)}})
	}
}

func writeGoogleError(w http.ResponseWriter, status int, message, reason string) {
	names := map[int]string{400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED"}
	failure := object{"code": status, "message": message, "status": names[status]}
	if reason != "" {
		failure["details"] = []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "googleapis.com"}}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"error": failure})
}

func (s *ScanService) hook(w http.ResponseWriter, request *http.Request) {
	var body struct{ URL string }
	if request.Header.Get("Authorization") != "Bearer "+ScanKey || json.NewDecoder(request.Body).Decode(&body) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	threats, status := s.look(body.URL)
	answer := object{"threat": nil}
	if len(threats) > 0 {
		answer = object{"threat": threats[0], "reason": threats[0] + " found at " + body.URL}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}
