// Package cloud tests the Hetzner provider and the built hk against the lab's
// API, with machines that are only records. It needs no root and no hosts.
package cloud
