package agent

import (
	"testing"

	"github.com/cespare/xxhash/v2"
)

func FuzzUserAgent(f *testing.F) {
	f.Add([]byte("Mozilla/5.0 (Linux; Android 14; Cubot X) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Mobile Safari/537.36"))
	f.Add([]byte("Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) AppleWebKit/605.1.15 Version/17.0 Safari/604.1"))
	f.Add([]byte("Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"))
	classifier := NewClassifier()
	f.Fuzz(func(t *testing.T, userAgent []byte) {
		class := classifier.Classify(xxhash.Sum64(userAgent), userAgent, Hints{})
		if class.IsBot() == (class&person != 0) {
			t.Fatalf("class %016b is not either a person or a bot", class)
		}
		if names := class.Device() + class.OS() + class.Browser(); class.IsBot() && names != "" {
			t.Fatalf("a bot has the class %016b", class)
		}
		if remembered := classifier.Classify(xxhash.Sum64(userAgent), userAgent, Hints{}); remembered != class {
			t.Fatalf("first %016b, then %016b", class, remembered)
		}
	})
}
