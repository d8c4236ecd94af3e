package tail

import (
	"context"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// Holds reports whether a place can have come from the log as it is now.
func Holds(ctx context.Context, origin *mesh.Origin, log eventlog.Log, place eventlog.Place) (bool, error) {
	if place.Sequence == 0 {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	message, err := eventlog.Get(ctx, origin, log, place.Sequence)
	if err != nil {
		return false, err
	}
	if message != nil {
		return place.Checksum == 0 || PlaceOf(*message) == place, nil
	}
	head, err := eventlog.LocalHead(ctx, origin, log)
	return err == nil && place.Sequence <= head.Sequence, err
}
