package onnx

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Type is the type of a tensor's elements. The zero Type is none, or one that is not declared.
type Type uint8

// The types. E4M3 is the one that ONNX calls FLOAT8E4M3FN.
const (
	Bool Type = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	E4M3
	E5M2
)

// String returns a name such as "float32".
func (t Type) String() string { return nd.Type(t).String() }

// Element is the Go types that have a [Type].
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		dtype.Float16 | dtype.BFloat16 | float32 | float64 | dtype.E4M3 | dtype.E5M2
}

// Info is what a model declares about an input or an output.
type Info struct {
	_ struct{}

	Name     string
	Type     Type
	Shape    []int    // -1 for a dynamic dimension; nil if not even the rank is declared
	DimNames []string // a name, such as "batch", or "" for each dimension
	Sequence bool     // it is a list of such tensors
	Optional bool     // it may be left out
}

// String returns a description such as "image float32[batch 3 224 224]".
func (i Info) String() string {
	text := i.Name
	if i.Optional {
		text += " optional"
	}
	if i.Sequence {
		text += " sequence"
	}
	if i.Type != 0 {
		text += " " + i.Type.String()
	}
	if i.Shape == nil {
		return text
	}
	dims := slices.Repeat([]string{"?"}, len(i.Shape))
	for dim, size := range i.Shape {
		if size >= 0 {
			dims[dim] = strconv.Itoa(size)
		} else if dim < len(i.DimNames) {
			dims[dim] = cmp.Or(i.DimNames[dim], "?")
		}
	}
	return text + "[" + strings.Join(dims, " ") + "]"
}

func infos(declared []graph.Info) []Info {
	all := make([]Info, len(declared))
	for i, d := range declared {
		all[i] = infoOf(d)
	}
	return all
}

func infoOf(d graph.Info) Info {
	info := Info{Name: d.Name, Type: Type(d.Type), Sequence: d.Sequence, Optional: d.Optional}
	if d.Shape != nil {
		info.Shape = []int{}
	}
	for _, dim := range d.Shape {
		info.Shape, info.DimNames = append(info.Shape, dim.Size), append(info.DimNames, dim.Name)
	}
	return info
}
