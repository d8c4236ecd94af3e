package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// This range lies below the ports that the OS hands out for port 0 and for outgoing connections.
const firstFixedPort, fixedPorts = 15000, 17000

var givenPorts sync.Map

// FreeAddress finds a loopback port for a server that must be told its port. The OS never
// assigns it to another socket, so the server can be restarted on it.
func FreeAddress() (address *net.TCPAddr, err error) {
	for range 100 {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstFixedPort + rand.N(fixedPorts)}
		_, given := givenPorts.LoadOrStore(address.Port, true)
		if given {
			continue
		}
		var listener net.Listener
		listener, err = net.ListenTCP("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}
