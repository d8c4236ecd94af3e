// Package e2e tests the built binary from outside, as its users meet it. The tests reach a system
// only through package rig, so that they hold for any store.
//
// Without a build tag, the quick tests run on the embedded stores. The tag "slow" adds the long
// scenarios, and the tag "servers" runs both kinds on Cassandra and ClickHouse.
package e2e
