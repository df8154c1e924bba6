package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/spec"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the cluster file's JSON Schema, for editors",
		Example: "  hk schema > hk.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := spec.Schema()
			if err == nil {
				_, err = a.out.Write(schema)
			}
			return err
		},
	}
}
