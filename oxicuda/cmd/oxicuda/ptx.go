package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func newPTX() *cobra.Command {
	var arch string
	cmd := &cobra.Command{
		Use:   "ptx [NAME]",
		Short: "List the library's kernels, or print one",
		Args:  withUsage(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return onDevice(cmd, func(s *driver.Stream) error {
				if len(args) == 0 {
					return listKernels(cmd, arch)
				}
				return printKernel(cmd, args[0], cmp.Or(arch, s.Context().Device().Arch))
			})
		},
	}
	cmd.Flags().StringVar(&arch, "arch", "", "the target, such as sm_80 or sm_90a (default: the device's)")
	return cmd
}

// listKernels lists every kernel, or only those that arch can run. Knowing that
// takes building them all.
func listKernels(cmd *cobra.Command, arch string) error {
	for _, k := range ptx.Registered() {
		var err error
		if arch != "" {
			_, err = k.PTX(arch)
		}
		if err == nil {
			err = printf(cmd, "%s\n", k.Name())
		}
		if err != nil && !errors.Is(err, driver.ErrUnsupported) && !errors.Is(err, driver.ErrLimit) {
			return err
		}
	}
	return nil
}

func printKernel(cmd *cobra.Command, name, arch string) error {
	kernels := ptx.Registered()
	i := slices.IndexFunc(kernels, func(k *ptx.Kernel) bool { return k.Name() == name })
	if i < 0 {
		return fmt.Errorf("no kernel is called %q; `oxicuda ptx` lists them", name)
	}
	text, err := kernels[i].PTX(arch)
	if err != nil {
		return err
	}
	return printf(cmd, "%s", text)
}
