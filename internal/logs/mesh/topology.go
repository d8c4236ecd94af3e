package mesh

import (
	"fmt"
	"slices"
)

// Region is one row of the table that all regions share.
type Region struct {
	// ID goes into codes and events, so it never changes.
	ID   uint32
	Name string
	// Host is the region where this one's logs are written: itself, until it is retired.
	Host uint32
	// Peers are the addresses of the host's NATS servers.
	Peers []string
}

// Retired reports whether another region has taken over.
func (r Region) Retired() bool { return r.Host != r.ID }

// Topology is the table of regions, and this process's place in it.
type Topology struct {
	Local   uint32
	Regions []Region
	// Plaintext turns TLS between regions off.
	Plaintext bool
}

// Own is the local region's row.
func (t Topology) Own() Region {
	return t.Regions[slices.IndexFunc(t.Regions, func(r Region) bool { return r.ID == t.Local })]
}

// HasPeers reports whether there is another live region.
func (t Topology) HasPeers() bool {
	return slices.ContainsFunc(t.Regions, func(r Region) bool { return r.Host != t.Local })
}

// Alone is the topology of a system that has not gained other regions.
func Alone() Topology {
	return Topology{Regions: []Region{{Name: "local"}}}
}

// Account is the NATS account of an origin. It goes by id, so that a region can be renamed.
func Account(id uint32) string { return fmt.Sprintf("R%d", id) }

// Domain is the JetStream domain of a region.
func Domain(id uint32) string { return fmt.Sprintf("r%d", id) }
