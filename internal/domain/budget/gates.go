package budget

import "runtime"

// PasswordHashes bounds Argon2id's work for one owner, in each writer and each edge. The default is one
// hash for every two cores, up to four.
var PasswordHashes = Limit{
	Name: "password-hashes", What: "passwords being hashed at once",
	Value: float64(min(max(runtime.GOMAXPROCS(0)/2, 1), 4)),
}

var gateLimits = []Limit{PasswordHashes}
