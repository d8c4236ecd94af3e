package rest

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
)

const memoSeconds = 10 * 60

// Remember has the browser keep a small value for some minutes. Unlike the session, it also comes back
// with a visit from another site, such as a sign-on provider.
func (b Browser) Remember(name string, value any) {
	text, _ := json.Marshal(value) // Never fails for texts and structs of them.
	b.setMemo(name, base64.RawURLEncoding.EncodeToString(text), memoSeconds)
}

// Recall takes a value back from the browser. It gives the zero value if there is none.
func Recall[T any](b Browser, name string) (value T) {
	cookie, err := b.R.Cookie(b.api.cookie + "_" + name)
	if err != nil {
		return value
	}
	b.setMemo(name, "", -1)
	text, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
	_ = json.Unmarshal(text, &value) // A damaged one counts as none.
	return value
}

func (b Browser) setMemo(name, value string, seconds int) {
	http.SetCookie(b.W, &http.Cookie{
		Name: b.api.cookie + "_" + name, Value: value, Path: "/session", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: b.HTTPS,
	})
}
