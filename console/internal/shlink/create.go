package shlink

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"waypost/console/internal/parse"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

const maxSearchBytes = 256

// errEnough ends a walk through links early.
var errEnough = errors.New("enough links were read")

type createBody struct {
	editBody
	CustomSlug      string  `json:"customSlug,omitempty"`
	PathPrefix      string  `json:"pathPrefix,omitempty"`
	Domain          string  `json:"domain,omitempty"`
	FindIfExists    boolean `json:"findIfExists,omitempty"`
	ShortCodeLength any     `json:"shortCodeLength,omitempty"`
}

func (s *server) create(r *http.Request, who access.Principal) (any, error) {
	if err := queryOf(r).check(); err != nil {
		return nil, err
	}
	body, err := readBody[createBody](r)
	if err != nil {
		return nil, err
	}
	return s.findOrCreate(r.Context(), who, body.Value, body.Set)
}

// shorten is the one-step route, for tools that can only fetch a URL.
func (s *server) shorten(w http.ResponseWriter, r *http.Request, who access.Principal) error {
	q := queryOf(r)
	q.text("apiKey")
	q.choice("format", "json", "txt")
	body := createBody{editBody: editBody{LongURL: new(q.text("longUrl"))}, Domain: q.text("domain")}
	if err := q.check(); err != nil {
		return err
	}
	made, err := s.findOrCreate(r.Context(), who, body, []string{"longUrl"})
	switch {
	case err != nil:
		return err
	case wantsText(r):
		writeText(w, http.StatusOK, made.ShortURL)
	default:
		writeJSON(w, http.StatusOK, "application/json", made)
	}
	return nil
}

func wantsText(r *http.Request) bool {
	format := r.Form.Get("format")
	return format == "txt" || format == "" && strings.HasPrefix(r.Header.Get("Accept"), "text/plain")
}

func writeText(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // fails only if the caller has gone
}

func (s *server) findOrCreate(ctx context.Context, who access.Principal, body createBody, members []string) (*shortURL, error) {
	edit, names, err := body.edit(members)
	prefix, slug := respellSlug(body.PathPrefix), respellSlug(body.CustomSlug)
	switch {
	case err != nil:
		return nil, err
	case parse.Value(edit.LongURL) == "":
		return nil, problem.Invalid("longUrl", "longUrl is required")
	case slug == "" && body.CustomSlug != "":
		return nil, problem.Invalid("customSlug", "customSlug has only spaces and slashes")
	case slug == "" && body.ShortCodeLength != nil:
		return nil, unsupported("shortCodeLength", "the domain's code_style decides how long a code is")
	case slug == "" && prefix != "":
		return nil, unsupported("pathPrefix", "it works only together with customSlug")
	}
	request := service.NewLink{
		Domain: body.Domain, Alias: unlessEmpty(prefix + slug), Reuse: bool(body.FindIfExists),
		Settings: patchOf(respellTags(edit, nil), names...),
	}
	if body.FindIfExists {
		found, err := s.findMatch(ctx, who, request, edit, names)
		if found != nil || err != nil {
			return found, err
		}
	}
	created, err := s.service.Create(ctx, who, request)
	if cause := problem.As(err); cause != nil && cause.Status == http.StatusConflict && cause.Field == "alias" {
		members := map[string]any{"customSlug": request.Alias}
		if body.Domain != "" {
			members["domain"] = body.Domain
		}
		return nil, newFailure(http.StatusBadRequest, "non-unique-slug", members, "%s", cause.Message)
	}
	if err != nil {
		return nil, err
	}
	if created.Existed {
		return s.withVisits(ctx, who, &created.Link)
	}
	return shortURLOf(&created.Link, visitsSummary{}, s.defaultHost(ctx, who)), nil
}

// findMatch looks among all of the owner's links, such as imported ones. The writer's reuse knows only
// those that it has made, but it alone keeps two calls at once from making two links.
func (s *server) findMatch(ctx context.Context, who access.Principal, request service.NewLink, edit api.Edit, names []string) (*shortURL, error) {
	defaultHost := s.defaultHost(ctx, who)
	host := cmp.Or(request.Domain, defaultHost)
	// A link with a limit that was not asked for would fail the caller's visitors.
	compared := slices.Concat(names, []string{"starts_at", "expires_at", "max_clicks"})
	matches := func(link *api.Link) bool {
		ended := link.Expired || usedUp(link)
		return link.Owner == who.Owner && !link.HasPassword && !ended && len(differing(link, respellTags(edit, link.Tags), compared)) == 0
	}
	if request.Alias != nil {
		link, err := s.read(ctx, who, api.LinkParams{Code: *request.Alias, Domain: host})
		if cause := problem.As(err); cause != nil && meansNoLink(cause) {
			return nil, nil
		}
		if err != nil || !matches(link) {
			return nil, err
		}
		return s.withVisits(ctx, who, link)
	}
	ctx, cancel := context.WithCancel(ctx) // Gives the walk's page back before a link is made.
	defer cancel()
	var found *shortURL
	read := 0
	among := api.AmongParams{Owner: who.Owner, Domain: host}
	err := s.service.EachLink(ctx, who, among, searchFor(*edit.LongURL), "", func(link *api.ListedLink) error {
		read++
		if link.LongURL == *edit.LongURL && matches(&link.Link) {
			found = shortURLOf(&link.Link, listedVisits(link), defaultHost)
		}
		if found != nil || read == maxRead {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return found, nil
	}
	return nil, err
}

// searchFor is as much of a destination as a search can safely hold.
func searchFor(destination string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(destination), " ")
	return strings.ToValidUTF8(word[:min(len(word), maxSearchBytes)], "")
}

func usedUp(link *api.Link) bool {
	return link.MaxClicks != nil && parse.Value(link.Uses) >= *link.MaxClicks
}
