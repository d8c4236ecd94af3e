package budget

import "time"

// The limits on what one owner has under way at a console.
var (
	Requests      = Limit{Name: "api-requests", What: "API requests at once, where a read counts as 8", Value: 128}
	RequestMemory = Limit{Name: "api-memory", What: "of memory for request bodies, and again for answers and for bulk items", Unit: Bytes, Value: 8 << 20}
	RequestTime   = Limit{
		Name: "api-time", What: "of processor time a second for large requests and QR codes, and again for reading imports",
		Unit: Time, Value: float64(250 * time.Millisecond),
	}
	Imports     = Limit{Name: "imports", What: "imports at once", Value: 1}
	ImportDisk  = Limit{Name: "import-disk", What: "of uploaded files, where one of unknown length counts as 2 GiB", Unit: Bytes, Value: 4 << 30}
	LiveStreams = Limit{Name: "live-streams", What: "live streams at once", Value: 50}

	ConversionRate  = Limit{Name: "conversion-rate", What: "conversions a second", Value: 100}
	VisitImportRate = Limit{Name: "visit-import-rate", What: "imported visits a second", Value: 10_000}
)

var requestLimits = []Limit{Requests, RequestMemory, RequestTime, Imports, ImportDisk, LiveStreams, ConversionRate, VisitImportRate}
