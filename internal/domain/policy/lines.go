package policy

import "strings"

// parser tells the formats apart line by line, so that one file may mix them.
type parser struct {
	builder
	table *table
	zone  zone
	// adblock is set by an Adblock list's header.
	adblock bool
}

// addLine adds the entries of a line.
func (p *parser) addLine(line string) outcome {
	if layout := tableOf(line); layout != nil {
		p.table = layout
		return understood
	}
	words := wordsOf(line)
	if len(words) == 0 {
		return understood
	}
	if p.table != nil {
		address := p.table.urlIn(line)
		if address != "" && !isAdblockRule(address) && p.addWord(address) == understood {
			return understood
		}
	}
	result := p.addWords(words)
	if result == unreadable && p.adblock {
		return unsupported // There, any text is a pattern to look for in URLs.
	}
	return result
}

func (p *parser) addWords(words []string) outcome {
	first := unquoted(words[0])
	switch {
	case strings.HasPrefix(first, "[Adblock") || strings.HasPrefix(first, "[uBlock") || strings.HasPrefix(first, "[AdGuard"):
		p.adblock = true
		return understood
	case isHostsLine(words):
		return p.addNames(words[1:])
	case isAdblockRule(first) && len(words) == 1:
		return p.addAdblockRule(first)
	case isAdblockRule(first) && !strings.HasPrefix(first, "$"): // $TTL and $ORIGIN belong to a zone.
		return unsupported
	case isDnsmasqOption(first):
		return p.addDnsmasqOption(first)
	case first == "local-zone:":
		return p.addUnboundZone(words[1:])
	case first == "local-data:":
		return unsupported
	case len(words) > 1 || p.zone.inSOA && !strings.Contains(first, "."):
		return p.addZoneLine(&p.zone, words)
	case first == "server:" || first != "0.0.0.0" && isLocalName(first):
		return understood
	}
	return p.addWord(first)
}

// wordsOf returns the words of a line that come before its comment.
func wordsOf(line string) []string {
	words := strings.Fields(line)
	for i, word := range words {
		if strings.ContainsRune("#!;", rune(word[0])) {
			return words[:i]
		}
		// After a name, # needs no space before it. After a slash, it begins a URL's fragment.
		name, _, hasComment := strings.Cut(word, "#")
		if hasComment && !strings.Contains(name, "/") {
			return words[:i+1]
		}
	}
	return words
}
