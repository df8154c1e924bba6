package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// linkedVersion is set by the linker: -X main.linkedVersion=v1.2.3.
var linkedVersion string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(linkedVersion, info.Main.Version, "dev")
	}
	return cmp.Or(linkedVersion, "dev")
}

type versionResult struct {
	Version  string `json:"version"`
	Platform string `json:"platform"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print hk's version",
		Example: "  hk version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.reportLines(versionResult{version(), platform}, "hk "+version()+" "+platform)
		},
	}
}
