// Oxicuda inspects GPUs, tunes for them, generates text, and runs kernels, matrix
// products, Fourier transforms, linear solves and ONNX models on NumPy arrays.
// Run `oxicuda help` for its subcommands.
package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	_ "github.com/oxicuda-go/oxicuda/backend/all" // the command needs no tags
	_ "github.com/oxicuda-go/oxicuda/dnn"         // for their kernels, which `oxicuda ptx` lists
	"github.com/oxicuda-go/oxicuda/driver"
	_ "github.com/oxicuda-go/oxicuda/fft"
	_ "github.com/oxicuda-go/oxicuda/oxicuda/compute"
	_ "github.com/oxicuda-go/oxicuda/primitives"
	_ "github.com/oxicuda-go/oxicuda/rand"
	_ "github.com/oxicuda-go/oxicuda/sparse"
)

func main() {
	if err := newRoot().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "oxicuda:", err)
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "oxicuda",
		Short:         "GPU computing from Go, with no cgo, toolkit or vendor library",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	root.PersistentFlags().String("device", "auto",
		"cuda:0, vulkan:0, webgpu, levelzero:0, rocm:0, metal, emu, cuda:0:sm_80, ...; auto is $OXICUDA_DEVICE, else the first GPU, else the emulator")
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(newInfo(), newDemo(), newMatmul(), newFFT(), newSolve(onDevice), newONNX(), newGenerate(), newRun(), newPTX(), newTune())
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
}

// withUsage adds the usage line to a check's complaint about the arguments.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}

// printf writes to standard output, where results go. Cobra's own Printf writes
// to standard error.
func printf(cmd *cobra.Command, layout string, args ...any) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), layout, args...)
	return err
}

func deviceFlag(cmd *cobra.Command) string { return cmd.Flag("device").Value.String() }

// deviceRunner runs f on a command's device.
type deviceRunner func(cmd *cobra.Command, f func(*driver.Stream) error) error

// onDevice opens the device that --device names, says which it is, and runs f on it.
func onDevice(cmd *cobra.Command, f func(*driver.Stream) error) error {
	return withDevice(deviceFlag(cmd), func(s *driver.Stream) error {
		cmd.PrintErrln("device:", describe(s.Context().Device()))
		return f(s)
	})
}

// withDevice closes the device after f, which frees all that f made on it.
func withDevice(name string, f func(*driver.Stream) error) error {
	gpu, err := driver.Open(name)
	if err != nil {
		return err
	}
	err = f(gpu.Stream())
	// After a fault, Close would only say the same again.
	return cmp.Or(err, gpu.Close())
}

func describe(d driver.Device) string {
	if d.Software {
		return fmt.Sprintf("%s (%s, %s, on the CPU)", d.Name, d.Model, d.Arch)
	}
	return fmt.Sprintf("%s (%s, %s)", d.Name, d.Model, d.Arch)
}
