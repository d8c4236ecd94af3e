package policy

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// cosmeticRule matches the rules that change how a site looks: ##, #@#, #?#, #$#, #%#, $$ and their mixes.
var cosmeticRule = regexp.MustCompile(`^[^/#]*(#@?[$?%]{0,2}#|\$@?\$)`)

var (
	// visitTypes are the request types that include following a link.
	visitTypes = []string{"all", "document", "doc"}
	otherTypes = []string{"popup", "popunder", "subdocument", "frame", "script", "image", "stylesheet", "css", "font",
		"media", "object", "xmlhttprequest", "xhr", "websocket", "ping", "other"}
)

// isAdblockRule tells Adblock's syntax from a plain host or URL.
func isAdblockRule(word string) bool {
	if strings.HasPrefix(word, "|") || strings.HasPrefix(word, "@@") || strings.HasPrefix(word, "/") {
		return true
	}
	if !strings.ContainsAny(word, "#$^") {
		return false
	}
	pattern, _, _ := strings.Cut(word, "#")
	name, _ := splitHost(pattern[len(scheme.FindString(pattern)):])
	return cosmeticRule.MatchString(word) || strings.ContainsAny(name, "^$") && !strings.Contains(name, "@") || strings.Contains(pattern, "^$")
}

// addAdblockRule adds a rule that stops every visit to a host or a path. Any other is unsupported.
func (b *builder) addAdblockRule(rule string) outcome {
	if strings.HasPrefix(rule, "@@") || cosmeticRule.MatchString(rule) {
		return unsupported
	}
	if pattern, _, _ := strings.Cut(rule, "#"); !strings.Contains(pattern, "/") {
		rule = pattern // The rest is a comment.
	}
	if start := strings.LastIndexByte(rule, '$'); start >= 0 {
		if !stopsEveryVisit(rule[start+1:]) {
			return unsupported
		}
		rule = rule[:start]
	}
	rule = strings.TrimLeft(rule, "|")
	rule = strings.TrimSuffix(rule[len(scheme.FindString(rule)):], "*")
	rule, closed := strings.CutSuffix(rule, "^")
	name, rest := splitHost(rule)
	host := dottedHost(name)
	// ||ads.example. is the start of other hosts' names.
	isPartOfName := !closed && strings.HasSuffix(rule, ".") && rest == ""
	if host == "" || isPartOfName || strings.ContainsAny(rest, "*^|") {
		return unsupported
	}
	path := placeOf(host, "://"+rest).adblockPath()
	switch {
	case rest == "" || rest == "/" && !closed:
		b.add(key{kind: site, host: host})
	case path == "/":
		b.add(key{kind: page, host: host, path: path})
	default:
		b.add(key{kind: folder, host: host, path: path})
	}
	return understood
}

// stopsEveryVisit reports whether a rule with these options holds for anyone who follows a link.
// Types add up, while every other option, known or not, is taken to narrow the rule.
func stopsEveryVisit(options string) bool {
	var namesVisits, namesOthers bool
	for option := range strings.SplitSeq(strings.ToLower(options), ",") {
		switch {
		case slices.Contains(visitTypes, option):
			namesVisits = true
		case slices.Contains(otherTypes, option):
			namesOthers = true
		case option != "important" && !strings.HasPrefix(option, "reason="):
			return false
		}
	}
	return namesVisits || !namesOthers
}

// isAdblockSeparator reports whether ^ matches the character.
func isAdblockSeparator(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.%", r)
}
