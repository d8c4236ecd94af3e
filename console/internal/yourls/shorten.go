package yourls

import (
	"context"
	"net/http"
	"strings"

	"waypost/console/internal/parse"
	"waypost/console/internal/service"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

// shorten asks for reuse, since YOURLS's clients count on a repeated call giving the same short URL.
func (c call) shorten(ctx context.Context) (answer, error) {
	given := api.NewLink{LongURL: c.form.Get("url"), Title: c.form.Get("title")}
	settings := parse.NewLinkPatch(parse.Object[api.NewLink]{Value: given, Set: []string{"long_url", "title"}})
	request := service.NewLink{Settings: settings, Reuse: true}
	if keyword := c.form.Get("keyword"); keyword != "" {
		request.Alias = &keyword
	}
	created, err := c.service.Create(ctx, c.who, request)
	if err != nil {
		return notShortened(err)
	}
	link := created.Link
	details := object{{"keyword", link.Code}, {"url", link.LongURL}, {"title", link.Title}, {"date", createdAt(link)}, {"ip", ""}}
	result := answer{status: http.StatusOK, fields: object{
		{"status", "success"}, {"code", ""}, {"message", link.LongURL + " added to database"}, {"errorCode", ""}, {"statusCode", "200"},
	}}
	if created.Existed {
		result = failure("error:url", link.LongURL+" already exists as "+link.ShortURL)
		// The short URL is what the caller came for, so it does not depend on analytics.
		clicks, err := c.clicksOf(ctx, link)
		if err == nil {
			details = append(details, field{"clicks", clicks})
		}
	}
	result.fields = append(result.fields, object{{"url", details}, {"title", link.Title}, {"shorturl", link.ShortURL}}...)
	result.simple = link.ShortURL
	return result, nil
}

// notShortened gives a refusal the code that YOURLS has for it, and passes on any other error.
func notShortened(err error) (answer, error) {
	cause := problem.As(err)
	switch {
	case cause == nil:
		return answer{}, err
	case cause.Field == "alias":
		return failure("error:keyword", "keyword: "+cause.Message), nil
	case cause.Field != "long_url":
		return answer{}, err
	case strings.HasSuffix(cause.Message, "so it could loop"):
		return failure("error:noloop", strings.TrimPrefix(cause.Message, "long_")), nil
	}
	return failure("error:nourl", strings.TrimPrefix(cause.Message, "long_")), nil
}

// failure has no plain text, as in YOURLS, since a script takes any text for the short URL.
func failure(code, message string) answer {
	return answer{status: http.StatusBadRequest, fields: object{
		{"status", "fail"}, {"code", code}, {"message", message}, {"errorCode", "400"}, {"statusCode", "400"},
	}}
}
