//go:build servers

package rig

// onServers puts a system on Cassandra and ClickHouse unless its Options name other stores.
const onServers = true
