//go:build !linux

package vpn

import (
	"context"
	"errors"
)

// Allowed says why this process cannot set up an interface.
func Allowed() error {
	return errors.New("hk sets up an interface only on Linux: give the output of hk cluster vpn config to the WireGuard app")
}

// GiveBack is only for Linux.
func GiveBack(string) error { return Allowed() }

// Up is only for Linux.
func (Interface) Up(context.Context) error { return Allowed() }

// Down is only for Linux.
func Down(string) (bool, error) { return false, Allowed() }
