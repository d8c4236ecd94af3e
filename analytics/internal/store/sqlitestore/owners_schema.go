package sqlitestore

// ownersSchema is a migration. It moves no clicks: Maintain does that later.
const ownersSchema = `
-- A link's minutes that are in no bucket yet, because it has had too few.
CREATE TABLE loose (
	id       INTEGER PRIMARY KEY,
	link     INTEGER NOT NULL,
	start    INTEGER NOT NULL,
	clicks   INTEGER NOT NULL,
	bots     INTEGER NOT NULL,
	visitors BLOB,
	details  BLOB,
	UNIQUE (link, start)
) STRICT;
CREATE INDEX loose_detail ON loose (start) WHERE details IS NOT NULL;

-- A series is an owner's clicks in one domain.
CREATE TABLE series (
	id       INTEGER PRIMARY KEY,
	owner    TEXT NOT NULL,
	domain   TEXT NOT NULL,
	imported INTEGER NOT NULL DEFAULT 0,
	UNIQUE (owner, domain)
) STRICT;
INSERT INTO series (owner, domain, imported)
	SELECT owner, domain, sum(imported) FROM links INDEXED BY imports WHERE imported > 0 GROUP BY owner, domain;

-- The series of a link's first click, and of later ones if two owners have claimed its code.
ALTER TABLE links ADD COLUMN series INTEGER;
CREATE TABLE other_series (link INTEGER NOT NULL, series INTEGER NOT NULL, PRIMARY KEY (link, series)) STRICT, WITHOUT ROWID;

-- A series' clicks that are in none of its buckets yet. Shares are NULL if they follow from the detail.
CREATE TABLE owner_rows (
	id       INTEGER PRIMARY KEY,
	series   INTEGER NOT NULL,
	link     INTEGER NOT NULL,
	start    INTEGER NOT NULL,
	clicks   INTEGER NOT NULL,
	bots     INTEGER NOT NULL,
	visitors BLOB,
	shares   BLOB,
	details  BLOB
) STRICT;
CREATE INDEX owner_rows_by_time ON owner_rows (series, start);
CREATE INDEX owner_rows_detail  ON owner_rows (start) WHERE shares IS NOT NULL OR details IS NOT NULL;

-- How much of owner_rows each series has in each period.
CREATE TABLE backlogs (
	series INTEGER NOT NULL,
	start  INTEGER NOT NULL,
	bulk   INTEGER NOT NULL,
	PRIMARY KEY (series, start)
) STRICT, WITHOUT ROWID;
CREATE INDEX backlogs_by_bulk ON backlogs (bulk);

-- runs says which link each row of the detail belongs to.
CREATE TABLE owner_buckets (
	id       INTEGER PRIMARY KEY,
	series   INTEGER NOT NULL,
	width    INTEGER NOT NULL,
	start    INTEGER NOT NULL,
	clicks   INTEGER NOT NULL,
	bots     INTEGER NOT NULL,
	visitors BLOB,
	leaders  BLOB,
	shares   BLOB,
	runs     BLOB,
	details  BLOB,
	UNIQUE (series, width, start)
) STRICT;
CREATE INDEX expiring_owner_minutes ON owner_buckets (start) WHERE width = 1;
CREATE INDEX expiring_owner_detail  ON owner_buckets (start + width) WHERE shares IS NOT NULL;

-- Owners' buckets that still hold an erased link's values.
CREATE TABLE tainted (
	width  INTEGER NOT NULL,
	series INTEGER NOT NULL,
	start  INTEGER NOT NULL,
	PRIMARY KEY (width, series, start)
) STRICT, WITHOUT ROWID;

-- Links whose clicks from start on are in no series yet.
CREATE TABLE backfill (link INTEGER PRIMARY KEY, start INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO backfill (link) SELECT id FROM links INDEXED BY counted WHERE clicks + bots > 0;
INSERT OR IGNORE INTO backfill (link) SELECT link FROM pending;
DELETE FROM backfill WHERE link IN (SELECT id FROM links WHERE domain = '*variants')`
