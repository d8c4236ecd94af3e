// Package referrer reduces a Referer header to the site under which its click counts.
package referrer

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

const maxHostBytes = 253

var (
	// entranceLabels name a way into a site, such as its mobile pages or its redirector for outgoing links.
	entranceLabels = []string{"www", "www1", "www2", "www3", "m", "mobile", "touch", "amp", "l", "lm"}

	// wholeSites give no subdomains to their users, so all of their hosts are one source.
	wholeSites = []string{
		"facebook.com", "instagram.com", "linkedin.com", "messenger.com", "pinterest.com", "reddit.com",
		"threads.com", "threads.net", "tiktok.com", "twitter.com", "vk.com", "x.com",
	}

	// androidApps gives the site of each well-known app, which sends its package name as android-app://NAME.
	androidApps = map[string]string{
		"com.google.android.googlequicksearchbox": "google.com",
		"com.google.android.gm":                   "mail.google.com",
		"com.google.android.youtube":              "youtube.com",
		"com.facebook.katana":                     "facebook.com",
		"com.facebook.lite":                       "facebook.com",
		"com.facebook.orca":                       "messenger.com",
		"com.instagram.android":                   "instagram.com",
		"com.linkedin.android":                    "linkedin.com",
		"com.pinterest":                           "pinterest.com",
		"com.reddit.frontpage":                    "reddit.com",
		"com.twitter.android":                     "t.co", // What its site sends.
		"com.zhiliaoapp.musically":                "tiktok.com",
		"com.slack":                               "slack.com",
		"com.discord":                             "discord.com",
		"com.whatsapp":                            "whatsapp.com",
		"org.telegram.messenger":                  "telegram.org",
		"org.telegram.messenger.web":              "telegram.org",
		"xyz.blueskyweb.app":                      "bsky.app",
	}
)

// HostOf cuts the host out of a referrer, whose other parts can be private.
func HostOf(referrer []byte) []byte {
	_, host, _ := bytes.Cut(referrer, []byte("://"))
	if end := bytes.IndexAny(host, `/?#\`); end >= 0 {
		host = host[:end]
	}
	host, _, _ = bytes.Cut(host[bytes.LastIndexByte(host, '@')+1:], []byte(":"))
	return host
}

// Site gives the name under which a referring host counts, or "" if raw is not a host name. That includes
// an IP address, which can be the visitor's own.
func Site(raw []byte) string {
	foreign := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	}
	if len(raw) > maxHostBytes || bytes.ContainsFunc(raw, foreign) {
		return ""
	}
	host := strings.TrimPrefix(strings.TrimRight(strings.ToLower(string(raw)), "."), "www.")
	if _, err := netip.ParseAddr(host); err == nil {
		return ""
	}
	return siteOf(host)
}

// siteOf folds the hosts of one site into one name. Other subdomains stay, since they can be different people's blogs.
func siteOf(host string) string {
	if site, known := androidApps[host]; known {
		return site
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		return host
	}
	if slices.Contains(wholeSites, domain) {
		return domain
	}
	// The registered domain is kept whole, so that m.me stays m.me.
	subdomains := strings.Split(strings.TrimSuffix(host, domain), ".")
	subdomains = slices.DeleteFunc(subdomains, func(label string) bool { return slices.Contains(entranceLabels, label) })
	return strings.Join(subdomains, ".") + domain
}
