package unknown

import (
	"path"
	"slices"
	"strings"

	"waypost/internal/domain/link"
)

// maxRequestBytes leaves room for the longest alias in decomposed Unicode, with punctuation after it.
const maxRequestBytes = 512

var (
	// Browsers ask for such files by themselves: icons, manifests, service workers.
	assetExtensions = strings.Fields(".css .ico .js .json .map .png .svg .txt .webmanifest .xml")
	// Only a search for weak software asks for these. They catch scanners that send each word from another address.
	probeExtensions = strings.Fields(".action .asp .aspx .axd .bak .cfg .cgi .conf .env .gz .ini .jsp .log .php .sql .tar .yaml .yml")
	probeSegments   = strings.Fields(`_ignition _profiler actuator administrator autodiscover boaform cgi-bin geoserver hnap1 owa phpinfo
		phpmyadmin phpunit server-status wordpress wp-admin wp-config wp-content wp-includes wp-json wp-login xmlrpc`)
)

// isAsset reports whether a person's browser may have asked for the code without being told to.
func isAsset(code string) bool {
	return strings.HasPrefix(code, ".well-known/") || slices.Contains(assetExtensions, path.Ext(code))
}

// isProbe reports whether only a scanner would ask for the code.
func isProbe(code string) bool {
	for segment := range strings.SplitSeq(strings.ToLower(code), "/") {
		hiddenFile := len(segment) > 1 && segment[0] == '.'
		if hiddenFile || slices.Contains(probeSegments, segment) || slices.Contains(probeExtensions, path.Ext(segment)) {
			return true
		}
	}
	return false
}

// aliasFor gives the case-folded alias that would answer a request, if there can be one.
func aliasFor(requested link.Key) (alias link.Key, possible bool) {
	for _, spelling := range link.Spellings(requested) {
		alias, err := link.AliasKey(spelling.Domain, spelling.Folded().Code)
		if err == nil {
			return alias, true
		}
	}
	return link.Key{}, false
}
