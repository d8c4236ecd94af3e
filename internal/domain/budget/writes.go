package budget

// The limits on changes. Each holds for one owner at one writer.
var (
	WriteRate = Limit{Name: "write-rate", Value: 10_000,
		What: "changes a second, or down to a twentieth of that while other owners write"}
	WriteBytes = Limit{Name: "write-bytes", Unit: Bytes, Value: 2 << 20,
		What: "of changed links a second, or down to half of that while other owners write"}
	WriteSlots = Limit{Name: "write-slots", Value: 256,
		What: "changes being decided, where an edit counts as 32"}
	WriteQueue = Limit{Name: "write-queue", Unit: Bytes, Value: 16 << 20,
		What: "of unanswered changes, where each counts as 16 KiB or more"}
	WriteBacklog = Limit{Name: "write-backlog", Unit: Bytes, Value: 16 << 20,
		What: "of changes that the link store lacks, or less while other owners have some"}
	KeyRate = Limit{Name: "key-rate", Value: 50,
		What: "changes to API keys a second"}
	UseWriteRate = Limit{Name: "use-write-rate", Value: 500,
		What: "writes a second that count uses of links with max_clicks"}
)

var writeLimits = []Limit{WriteRate, WriteBytes, WriteSlots, WriteQueue, WriteBacklog, KeyRate, UseWriteRate}
