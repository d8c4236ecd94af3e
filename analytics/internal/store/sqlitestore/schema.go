package sqlitestore

// migrations are only appended to. Tables are keyed by a link's rising id:
// codes are scrambled, and would scatter the inserts.
var migrations = []string{`
-- A link's clicks can arrive before its first event; until then shelf is NULL.
CREATE TABLE links (
	id      INTEGER PRIMARY KEY,
	domain  TEXT NOT NULL,
	code    TEXT NOT NULL,
	owner   TEXT,
	shelf   INTEGER,
	created INTEGER,
	updated INTEGER,
	clicks  INTEGER NOT NULL DEFAULT 0,
	bots    INTEGER NOT NULL DEFAULT 0,
	imported INTEGER NOT NULL DEFAULT 0,
	UNIQUE (domain, code)
) STRICT;
CREATE INDEX counted       ON links (owner) WHERE clicks + bots > 0;
CREATE INDEX imports       ON links (owner, domain, imported) WHERE imported > 0;
CREATE INDEX owner_created ON links (domain, shelf, owner, created, code);
CREATE INDEX owner_updated ON links (domain, shelf, owner, updated, code);
CREATE INDEX owner_clicks  ON links (domain, shelf, owner, clicks, code);
CREATE INDEX all_created   ON links (domain, shelf, created, code);
CREATE INDEX all_updated   ON links (domain, shelf, updated, code);
CREATE INDEX all_clicks    ON links (domain, shelf, clicks, code);

-- Apart from links, whose rows are rewritten with every click batch.
CREATE TABLE states (
	link       INTEGER PRIMARY KEY,
	rank_claim INTEGER NOT NULL,
	rank_order INTEGER NOT NULL,
	search     TEXT NOT NULL,
	event      BLOB NOT NULL
) STRICT;
CREATE VIRTUAL TABLE trigrams USING fts5 (
	search, content='', contentless_delete=1, detail=none, tokenize='trigram case_sensitive 1'
);

CREATE TABLE link_places (
	origin   INTEGER PRIMARY KEY,
	sequence INTEGER NOT NULL,
	checksum INTEGER NOT NULL
) STRICT;

CREATE TABLE click_progress (
	origin   INTEGER PRIMARY KEY,
	sequence INTEGER NOT NULL DEFAULT 0,
	checksum INTEGER NOT NULL DEFAULT 0,
	step     INTEGER NOT NULL DEFAULT 0,
	reserved INTEGER NOT NULL DEFAULT 0,
	as_of    INTEGER NOT NULL DEFAULT 0,
	ledger   BLOB
) STRICT;

CREATE TABLE pending (
	id       INTEGER PRIMARY KEY,
	link     INTEGER NOT NULL,
	start    INTEGER NOT NULL,
	clicks   INTEGER NOT NULL,
	bots     INTEGER NOT NULL,
	visitors BLOB,
	details  BLOB
) STRICT;
CREATE INDEX pending_link ON pending (link);

-- Blobs go by how often they are read: SQLite walks past those before the one it wants.
CREATE TABLE buckets (
	id       INTEGER PRIMARY KEY,
	link     INTEGER NOT NULL,
	width    INTEGER NOT NULL,
	start    INTEGER NOT NULL,
	clicks   INTEGER NOT NULL,
	bots     INTEGER NOT NULL,
	visitors BLOB,
	shares   BLOB,
	details  BLOB,
	UNIQUE (link, width, start)
) STRICT;
CREATE INDEX expiring_minutes ON buckets (start) WHERE width = 1;
CREATE INDEX expiring_detail  ON buckets (start + width) WHERE shares IS NOT NULL`, `
-- Holds the name of the rebuild that is filling the store, until it has finished.
CREATE TABLE seeding (run TEXT NOT NULL) STRICT;
CREATE TABLE owner (system TEXT NOT NULL) STRICT`, `
CREATE INDEX buckets_by_time ON buckets (width, start)`, `
-- Search text that is not ASCII and has no plain spellings. RefreshSearch empties it.
CREATE INDEX outdated_search ON states (link)
	WHERE length(search) != length(CAST(search AS BLOB)) AND instr(search, char(29)) = 0`,
	conversionsSchema,
	ownersSchema,
	handoverSchema,
}
