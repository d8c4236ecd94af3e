package cassandrastore

import "context"

// load is how hard a Put works the cluster.
type load struct {
	// events is how many one Put takes. The more there are, the closer their rows lie in the ring.
	events int
	// writes is how many requests are sent at once.
	writes int
}

var (
	// usualLoad keeps each Put short, since edges and writers hold its events in memory until it ends.
	usualLoad = load{events: 10_000, writes: 32}
	bulkLoad  = load{events: 50_000, writes: 128}
)

// BatchEvents implements linkstore.Batcher.
func (s *Store) BatchEvents() int { return s.load.events }

// BulkLoad implements linkstore.BulkLoader.
func (s *Store) BulkLoad(_ context.Context, fill func() error) error {
	s.load = bulkLoad
	defer func() { s.load = usualLoad }()
	return fill()
}
