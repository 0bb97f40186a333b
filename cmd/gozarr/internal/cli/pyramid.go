package cli

import "github.com/spf13/cobra"

func newPyramidCommand() *cobra.Command { return &cobra.Command{Use: "pyramid", Hidden: true} }
