package main

import (
	"os"

	"github.com/spf13/cobra"
)

// showPercentage reports progress on standard error: as a percentage that erase
// removes on a terminal, and otherwise as one line.
func showPercentage(cmd *cobra.Command, label string) (show func(done, total int64), erase func()) {
	if info, err := os.Stderr.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		cmd.PrintErrln(label)
		return func(int64, int64) {}, func() {}
	}
	show = func(done, total int64) { cmd.PrintErrf("\r%s %3d%%", label, 100*done/max(total, 1)) }
	show(0, 1)
	return show, func() { cmd.PrintErrf("\r%*s\r", len(label+" 100%"), "") }
}
