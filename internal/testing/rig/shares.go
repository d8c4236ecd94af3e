package rig

import "strings"

// ShareToken is the token in a share's address.
func ShareToken(address string) string {
	_, token, _ := strings.Cut(address, "#")
	return token
}
