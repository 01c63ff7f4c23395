package kernel

import "github.com/oxicuda-go/oxicuda/ptx"

// Flags adds arguments for [Flag].
func (c Call) Flags(flags ...bool) Call {
	for _, set := range flags {
		bit := 0
		if set {
			bit = 1
		}
		c.AddInts(bit)
	}
	return c
}

// Flag declares a parameter.
func Flag(k *ptx.Builder) ptx.Bool { return Int(k).NeC(0) }
