package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Below the ports that systems hand out for port 0 and for outgoing connections.
const firstFixedPort, fixedPorts = 15000, 17000

var givenPorts sync.Map

// FreeAddress finds a loopback port for a server that must be told its port. No other socket
// lands there by chance while that server is down.
func FreeAddress() (address *net.TCPAddr, err error) {
	for range 100 {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstFixedPort + rand.N(fixedPorts)}
		if _, given := givenPorts.LoadOrStore(address.Port, true); given {
			continue
		}
		var listener net.Listener
		if listener, err = net.ListenTCP("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}
