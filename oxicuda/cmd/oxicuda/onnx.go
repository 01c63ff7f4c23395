package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/npy"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
)

func newONNX() *cobra.Command {
	var folder string
	cmd := &cobra.Command{
		Use:   "onnx MODEL.onnx NAME=FILE.npy... -o DIR",
		Short: "Run an ONNX model on NumPy arrays",
		Long: "Run an ONNX model, given a NumPy array for each of its inputs by name. Its outputs\n" +
			"become output_0.npy, output_1.npy and so on in DIR.",
		Args: withUsage(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if folder == "" {
				return usageError(cmd, errors.New("say which folder the results go in, with -o"))
			}
			if info, err := os.Stat(folder); err == nil && !info.IsDir() {
				return fmt.Errorf("%s is not a folder", folder)
			}
			return onDevice(cmd, func(s *driver.Stream) error {
				model, err := onnx.Load(s.Context(), args[0])
				if err != nil {
					return err
				}
				defer model.Close()
				if err := runModel(cmd, model, args[1:], folder); err != nil {
					return fmt.Errorf("%s: %w", args[0], err)
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVarP(&folder, "output", "o", "", "the folder for the results")
	return cmd
}

func runModel(cmd *cobra.Command, model *onnx.Model, args []string, folder string) error {
	for _, info := range slices.Concat(model.Inputs(), model.Outputs()) {
		if info.Sequence {
			return fmt.Errorf("%q is a sequence, which no .npy file holds; run the model with package onnx", info.Name)
		}
	}
	inputs, err := readInputs(cmd, model.Inputs(), args)
	if err != nil {
		return err
	}
	outputs, err := model.Run(cmd.Context(), inputs)
	if err != nil {
		return err
	}
	var files []npy.File
	var listing strings.Builder
	for i, info := range model.Outputs() {
		v, path := outputs[info.Name], filepath.Join(folder, fmt.Sprintf("output_%d.npy", i))
		if v.Type() == 0 {
			cmd.PrintErrf("warning: output %q is %v, so %s is not written\n", info.Name, v, path)
			continue
		}
		h := nd.Host{Data: v.Bytes(), Type: nd.Type(v.Type()), Shape: v.Shape()}
		files = append(files, npy.File{Path: path, Array: npy.OfHost(h)})
		fmt.Fprintf(&listing, "%s: %s %v\n", path, info.Name, v)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	if err := npy.WriteFiles(files...); err != nil {
		return err
	}
	return printf(cmd, "%s", listing.String())
}

func readInputs(cmd *cobra.Command, infos []onnx.Info, args []string) (map[string]onnx.Value, error) {
	inputs := map[string]onnx.Value{}
	for _, arg := range args {
		info, path, ok := namedInput(infos, arg)
		if !ok {
			return nil, fmt.Errorf("%q is not NAME=FILE for any input; they are %q", arg, infos)
		}
		if _, again := inputs[info.Name]; again {
			return nil, fmt.Errorf("input %q is given twice", info.Name)
		}
		a, name, err := readArray(cmd, path)
		if err != nil {
			return nil, err
		}
		h, overflowed, err := hostOf(a, nd.Type(info.Type))
		if err == nil && info.Shape != nil && !slices.EqualFunc(info.Shape, h.Shape, func(want, size int) bool { return want < 0 || want == size }) {
			err = fmt.Errorf("its shape is %v", a.Shape)
		}
		if err == nil {
			inputs[info.Name], err = onnx.TensorOfBytes(onnx.Type(h.Type), h.Data, h.Shape...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s does not suit the input %v: %w", name, info, err)
		}
		if overflowed > 0 {
			cmd.PrintErrf("warning: rounding to %v made %d of the values in %s infinite\n", h.Type, overflowed, name)
		}
	}
	missing := slices.DeleteFunc(slices.Clone(infos), func(info onnx.Info) bool { return info.Optional || inputs[info.Name].Type() != 0 })
	if len(missing) > 0 {
		return nil, fmt.Errorf("give NAME=FILE for the inputs %q", missing)
	}
	return inputs, nil
}

// namedInput takes the longest name that fits, since a name and a path may both have an equals sign.
func namedInput(infos []onnx.Info, arg string) (found onnx.Info, path string, ok bool) {
	for _, info := range infos {
		if rest, fits := strings.CutPrefix(arg, info.Name+"="); fits && len(info.Name) >= len(found.Name) {
			found, path, ok = info, rest, true
		}
	}
	return found, path, ok
}

// hostOf returns an array in type t, or in its own if that is zero. It counts the values that this makes infinite.
func hostOf(a npy.Array, t nd.Type) (to nd.Host, overflowed int, err error) {
	from, err := a.Host()
	if t = cmp.Or(t, from.Type); err != nil || t == from.Type {
		return from, 0, err
	}
	if from.Type.IsFloat() && !t.IsFloat() {
		return to, 0, fmt.Errorf("its type is %s; save it as integers", a.Type)
	}
	to = nd.NewHost(t, from.Shape...)
	for i := range from.Len() {
		x := from.Float(i)
		if t.IsFloat() {
			to.SetFloat(i, x)
		} else {
			to.SetInt(i, from.Int(i))
		}
		if y := to.Float(i); !from.Type.IsFloat() && y != x {
			return to, 0, fmt.Errorf("it has the value %.0f, which %v cannot hold", x, t)
		} else if math.IsInf(y, 0) && !math.IsInf(x, 0) {
			overflowed++
		}
	}
	return to, overflowed, nil
}
