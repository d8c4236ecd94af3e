//go:build !servers

package rig

const onServers = false
