// Package cloud tests the Hetzner provider against the lab's API, with machines
// that are only records. It needs no root and no hosts.
package cloud
