package scanner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"waypost/notifier/internal/outbound"
)

const (
	maxThreatBytes = 64
	maxReasonBytes = 256
)

// hook is an operator's own scanner.
type hook struct{ address, token string }

func (hook) name() string { return "hook" }

func (h hook) request(ctx context.Context, destination string) (*http.Request, error) {
	body, err := json.Marshal(map[string]string{"url": destination})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if h.token != "" {
		request.Header.Set("Authorization", "Bearer "+h.token)
	}
	return request, nil
}

func (hook) read(answer outbound.Answer) (verdict, error) {
	if !answer.OK() {
		return verdict{}, fmt.Errorf("it answered %d", answer.Status)
	}
	// The field must be there, or a hook that answers in another form would pass everything.
	var body struct {
		Threat json.RawMessage
		Reason string
	}
	var name string
	if json.Unmarshal(answer.Body, &body) != nil || json.Unmarshal(body.Threat, &name) != nil {
		return verdict{}, errors.New(`its answer was not like {"threat": null} or {"threat": "phishing", "reason": "..."}`)
	}
	if name == "" {
		return verdict{}, nil
	}
	name = cut(name, maxThreatBytes)
	reason := cmp.Or(safeReason(body.Reason), safeReason("A scanner reports "+name))
	return verdict{threats: []threat{{name, reason}}}, nil
}

// partOfURL matches a word that could be a host name, an address, a path or a query.
var partOfURL = regexp.MustCompile(`[/\\=@%]|[^.][.:]+[\pL\pN\]]`)

// safeReason makes one short line without any URL, since a block's reason outlasts its link's erasure.
func safeReason(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	for i, word := range words {
		if partOfURL.MatchString(word) {
			words[i] = "…"
		}
	}
	return cut(strings.Join(words, " "), maxReasonBytes)
}

// cut gives a copy, so that the cache does not hold all of a long text.
func cut(text string, size int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), size)], ""))
}
