package eventlog

// Place is the last message that a reader has taken from a log. The zero Place is the log's start.
type Place struct {
	Sequence uint64
	// Checksum is that message's. It tells the log from another that has grown as long.
	Checksum uint32
}
