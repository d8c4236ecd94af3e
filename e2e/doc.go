// Package e2e tests the built binary from outside, as its users meet it. The tests reach a system
// only through package rig, so that they hold for any store.
package e2e
