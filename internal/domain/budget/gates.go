package budget

import "runtime"

// The limits on what an owner's visitors cost. Each edge applies them by itself.
var (
	// PasswordHashes holds in each writer too. The default is one hash for every two cores, up to four.
	PasswordHashes = Limit{
		Name: "password-hashes", What: "passwords being hashed at once",
		Value: float64(min(max(runtime.GOMAXPROCS(0)/2, 1), 4)),
	}
	WrongPasswords = Limit{Name: "wrong-passwords", What: "wrong passwords a minute on one link", Value: 120}
	// A batch asks for all the uses that one link's waiting visitors need.
	UseBatches   = Limit{Name: "use-batches", What: "batches of max_clicks uses at once", Value: 32}
	UseBatchRate = Limit{Name: "use-batch-rate", What: "batches of max_clicks uses a second", Value: 500}
	// LargeLinkLoads counts the memory that the links take in the cache. In each console it counts their stored size.
	LargeLinkLoads = Limit{Name: "large-link-loads", What: "of large links loaded a second", Unit: Bytes, Value: 16 << 20}
	ClickValues    = Limit{Name: "click-values", What: "new combinations of referrer and UTM values a second", Value: 2000}
)

var gateLimits = []Limit{PasswordHashes, WrongPasswords, UseBatches, UseBatchRate, LargeLinkLoads, ClickValues}
