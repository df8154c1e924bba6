//go:build !linux

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "hk-lab: the lab runs only on Linux; use a Linux virtual machine")
	os.Exit(1)
}
