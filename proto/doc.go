// Package pb holds everything that Waypost stores in or sends over NATS.
// Messages only gain fields; `make proto` regenerates the Go code.
package pb
