package shlink

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"waypost/console/internal/parse"
	"waypost/console/internal/service"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	rulesPart  = "/redirect-rules"
	visitsPart = "/visits"
	// editAttempts is how often an edit starts again because the link has changed meanwhile.
	editAttempts = 4
)

type shortURL struct {
	ShortCode        string        `json:"shortCode"`
	ShortURL         string        `json:"shortUrl"`
	LongURL          string        `json:"longUrl"`
	DateCreated      string        `json:"dateCreated"`
	VisitsSummary    visitsSummary `json:"visitsSummary"`
	Tags             []string      `json:"tags"`
	Meta             meta          `json:"meta"`
	Domain           *string       `json:"domain"`
	Title            *string       `json:"title"`
	Crawlable        bool          `json:"crawlable"`
	ForwardQuery     bool          `json:"forwardQuery"`
	HasRedirectRules bool          `json:"hasRedirectRules"`

	created time.Time
}

type meta struct {
	ValidSince *string `json:"validSince"`
	ValidUntil *string `json:"validUntil"`
	MaxVisits  *uint64 `json:"maxVisits"`
}

func shortURLOf(link *api.Link, visits visitsSummary, defaultHost string) *shortURL {
	shown := &shortURL{
		ShortCode: link.Code, ShortURL: link.ShortURL, LongURL: link.LongURL, DateCreated: *formatTime(&link.CreatedAt),
		VisitsSummary: visits, Tags: append([]string{}, link.Tags...), Title: unlessEmpty(link.Title),
		Meta:      meta{ValidSince: formatTime(link.StartsAt), ValidUntil: formatTime(link.ExpiresAt), MaxVisits: link.MaxClicks},
		Crawlable: true, ForwardQuery: link.ForwardQuery, HasRedirectRules: len(link.Rules) > 0, created: link.CreatedAt,
	}
	if link.Domain != defaultHost {
		shown.Domain = new(link.Domain)
	}
	return shown
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// defaultHost is what a null domain stands for. It is the owner's default domain rather than the
// server's, since the service looks there first for a code without a domain.
func (s *server) defaultHost(ctx context.Context, who access.Principal) string {
	domain, _ := s.service.DomainForNewLinks(ctx, who, "", "") // Only a named host can be refused.
	return s.service.HostOf(domain)
}

// parts are the handlers of the paths that begin with a code, by what follows it.
type parts map[string]handler

// aboutLink splits the path itself, since clients leave the slashes in a code as they are.
func aboutLink(handlers parts) handler {
	return func(r *http.Request, who access.Principal) (any, error) {
		_, path, _ := strings.Cut(r.URL.EscapedPath(), "/short-urls/")
		part := ""
		for _, suffix := range []string{rulesPart, visitsPart} {
			if strings.HasSuffix(path, suffix) {
				part = suffix
			}
		}
		code, err := url.PathUnescape(strings.TrimSuffix(path, part))
		if err != nil || handlers[part] == nil {
			return nil, noRoute(r)
		}
		r.SetPathValue("code", code)
		if part != visitsPart {
			q := queryOf(r)
			q.text("domain")
			if err := q.check(); err != nil {
				return nil, err
			}
		}
		document, err := handlers[part](r, who)
		if cause := problem.As(err); cause != nil && meansNoLink(cause) {
			members := map[string]any{"shortCode": code}
			if domain := r.Form.Get("domain"); domain != "" {
				members["domain"] = domain
			}
			return nil, newFailure(http.StatusNotFound, "short-url-not-found", members, "%s", cause.Message)
		}
		return document, err
	}
}

// meansNoLink also holds for a deleted link, and for a domain that is not ours.
func meansNoLink(cause *problem.Error) bool {
	return cause.Status == http.StatusNotFound || cause.Status == http.StatusGone || meansUnknownDomain(cause)
}

func meansUnknownDomain(cause *problem.Error) bool {
	return cause.Status == http.StatusUnprocessableEntity && cause.Field == "domain"
}

// linkIn is the link that a request names, once aboutLink has read its path.
func linkIn(r *http.Request) api.LinkParams {
	return api.LinkParams{Code: r.PathValue("code"), Domain: r.Form.Get("domain")}
}

func nameOf(link *api.Link) api.LinkParams {
	return api.LinkParams{Code: link.Code, Domain: link.Domain}
}

// read reads a link, and gives its place in the owner's budget of pages back at once.
func (s *server) read(ctx context.Context, who access.Principal, name api.LinkParams) (*api.Link, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	link, err := s.service.Link(ctx, who, name)
	return &link, err
}

// change applies a patch that depends on the link as it is, without overwriting another caller's change.
func (s *server) change(ctx context.Context, who access.Principal, name api.LinkParams, patchFor func(*api.Link) (*pb.SettingsPatch, error)) (*api.Link, error) {
	for range editAttempts {
		link, err := s.read(ctx, who, name)
		if err != nil {
			return nil, err
		}
		patch, err := patchFor(link)
		if err != nil || len(patch.GetFields()) == 0 {
			return link, err
		}
		change := service.Change{Link: nameOf(link), IfMatch: &pb.Precondition{Versions: []uint64{link.Version}}}
		changed, err := s.service.Edit(ctx, who, change, patch)
		if problem.Status(err) != http.StatusPreconditionFailed {
			return &changed.Link, err
		}
	}
	return nil, problem.Unavailable("the link %.128q keeps being changed by another caller: try again", name.Code)
}

// patchOf sets the named settings to their values in edit, and clears those that it lacks.
func patchOf(edit api.Edit, names ...string) *pb.SettingsPatch {
	return parse.EditPatch(parse.Object[api.Edit]{Value: edit, Set: names})
}

func (s *server) get(r *http.Request, who access.Principal) (any, error) {
	link, err := s.read(r.Context(), who, linkIn(r))
	if err != nil {
		return nil, err
	}
	return s.withVisits(r.Context(), who, link)
}

func (s *server) withVisits(ctx context.Context, who access.Principal, link *api.Link) (*shortURL, error) {
	visits, err := s.visitsOf(ctx, who, nameOf(link))
	return shortURLOf(link, visits, s.defaultHost(ctx, who)), err
}

func (s *server) edit(r *http.Request, who access.Principal) (any, error) {
	ctx := r.Context()
	body, err := readBody[editBody](r)
	if err != nil {
		return nil, err
	}
	if body.Has("crawlable") && !bool(body.Value.Crawlable) {
		return nil, problem.Invalid("crawlable", "crawlable cannot be turned off: Waypost's robots.txt allows every link")
	}
	edit, names, err := body.Value.edit(slices.Concat(body.Set, body.Null))
	if err != nil {
		return nil, err
	}
	if parse.Value(edit.LongURL) == "" { // A destination cannot be cleared, so clients mean "as it is".
		names = slices.DeleteFunc(names, func(name string) bool { return name == "long_url" })
	}
	// First, so that a change that was made is never reported as a failure.
	visits, err := s.visitsOf(ctx, who, linkIn(r))
	if err != nil {
		return nil, err
	}
	link, err := s.change(ctx, who, linkIn(r), func(link *api.Link) (*pb.SettingsPatch, error) {
		edit := respellTags(edit, link.Tags)
		// Clients send every field back, and an expiry that has passed would be refused as a new value.
		return patchOf(edit, differing(link, edit, names)...), nil
	})
	if err != nil {
		return nil, err
	}
	return shortURLOf(link, visits, s.defaultHost(ctx, who)), nil
}

func (s *server) delete(r *http.Request, who access.Principal) (any, error) {
	if _, err := s.service.LiveCode(r.Context(), who, linkIn(r)); err != nil {
		return nil, err
	}
	_, err := s.service.Delete(r.Context(), who, service.Change{Link: linkIn(r)})
	return nil, err
}
