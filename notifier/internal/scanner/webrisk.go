package scanner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"waypost/notifier/internal/outbound"
)

// Google's rules for warnings ask for words that leave room for doubt, a page to learn more from, and this credit.
const googleCredit = " Advisory provided by Google: https://cloud.google.com/web-risk/docs/advisory"

// webRiskLists are the lists that are searched, each with its warning.
var webRiskLists = []threat{
	{"SOCIAL_ENGINEERING", "A destination is suspected of phishing. See https://www.antiphishing.org for more."},
	{"MALWARE", "A destination is suspected of spreading malware. See https://developers.google.com/search/docs/advanced/security/malware for more."},
	{"UNWANTED_SOFTWARE", "A destination is suspected of spreading unwanted software. See https://www.google.com/about/company/unwanted-software-policy.html for more."},
}

// webRisk is the Lookup API of Google's Web Risk.
type webRisk struct{ address, key string }

func (webRisk) name() string { return "web-risk" }

func (w webRisk) request(ctx context.Context, destination string) (*http.Request, error) {
	query := url.Values{"uri": {destination}}
	for _, list := range webRiskLists {
		query.Add("threatTypes", list.name)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.address+"/v1/uris:search?"+query.Encode(), nil)
	if err == nil {
		request.Header.Set("X-Goog-Api-Key", w.key) // In the query, it would reach a proxy's log.
	}
	return request, err
}

func (webRisk) read(answer outbound.Answer) (verdict, error) {
	if !answer.OK() {
		return verdict{}, googleError(answer)
	}
	var body struct {
		Threat struct {
			ThreatTypes []string
			ExpireTime  time.Time
		}
	}
	if json.Unmarshal(answer.Body, &body) != nil {
		return verdict{}, errors.New("its answer was not Web Risk's JSON")
	}
	found := verdict{expires: body.Threat.ExpireTime}
	for _, list := range webRiskLists {
		for _, name := range body.Threat.ThreatTypes {
			if name == list.name {
				found.threats = append(found.threats, threat{name, list.reason + googleCredit})
				break
			}
		}
	}
	return found, nil
}

var googleConstant = regexp.MustCompile(`^[A-Z_]{1,64}$`)

// googleError keeps only an error's constants, since its message can repeat the destination or the key.
func googleError(answer outbound.Answer) error {
	var body struct {
		Error struct {
			Status  string
			Details []struct{ Reason string }
		}
	}
	_ = json.Unmarshal(answer.Body, &body) // A proxy's error page has only its status.
	text := fmt.Sprintf("it answered %d", answer.Status)
	if googleConstant.MatchString(body.Error.Status) {
		text += " " + body.Error.Status
	}
	for _, detail := range body.Error.Details {
		if googleConstant.MatchString(detail.Reason) {
			return fmt.Errorf("%s (%s)", text, detail.Reason)
		}
	}
	return errors.New(text)
}
