package referrer

import (
	"strings"
	"testing"
)

var referrers = map[string]string{
	"https://ana:secret@WWW.Example.com.:8443/a@b?c#d": "example.com",
	"android-app://com.google.android.gm/":             "mail.google.com",
	"android-app://com.linkedin.android/":              "linkedin.com",
	"android-app://m.facebook.com":                     "facebook.com",
	"android-app://org.example.reader":                 "org.example.reader",
	"https://l.facebook.com/l.php":                     "facebook.com",
	"https://lm.facebook.com/":                         "facebook.com",
	"https://de-de.facebook.com/":                      "facebook.com",
	"https://out.reddit.com/":                          "reddit.com",
	"https://m.example.co.uk/":                         "example.co.uk",
	"https://en.m.wikipedia.org/":                      "en.wikipedia.org",
	"https://m.me/":                                    "m.me",
	"https://m.blogspot.com/":                          "m.blogspot.com",
	"https://www.ana.blogspot.com/":                    "ana.blogspot.com",
	"https://ben.substack.com/":                        "ben.substack.com",
	"https://mail.google.com/":                         "mail.google.com",
	"http://localhost:3000/":                           "localhost",
	"https://t.co?to=a/b":                              "t.co",
	"http://203.0.113.9/":                              "",
	"http://[2001:db8::1]/":                            "",
	"https://<script>/":                                "",
	"=1+1":                                             "",
}

func TestReferrerHost(t *testing.T) {
	for referrer, want := range referrers {
		if got := Site(HostOf([]byte(referrer))); got != want {
			t.Errorf("%q: %q, want %q", referrer, got, want)
		}
	}
}

func FuzzReferrer(f *testing.F) {
	for referrer := range referrers {
		f.Add(referrer)
	}
	f.Fuzz(func(t *testing.T, referrer string) {
		host := Site(HostOf([]byte(referrer)))
		if len(host) > maxHostBytes || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-._") != "" {
			t.Fatalf("%q: %q", referrer, host)
		}
	})
}
