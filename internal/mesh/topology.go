package mesh

import "fmt"

// Region is one row of the table that all regions share.
type Region struct {
	// ID goes into codes and events, so it never changes.
	ID   uint32
	Name string
	// Host is the region where this one's logs are written: itself, until it is retired.
	Host uint32
}

// Topology is the table of regions, and this process's place in it.
type Topology struct {
	Local   uint32
	Regions []Region
}

// Alone is the topology of a system that has not gained other regions.
func Alone() Topology {
	return Topology{Regions: []Region{{Name: "local"}}}
}

// Account is the NATS account of an origin. It goes by id, so that a region can be renamed.
func Account(id uint32) string { return fmt.Sprintf("R%d", id) }

// Domain is the JetStream domain of a region.
func Domain(id uint32) string { return fmt.Sprintf("r%d", id) }
