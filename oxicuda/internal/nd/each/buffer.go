package each

import (
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Buffer is a kernel's memory of any type, read and written as Values.
type Buffer struct {
	load  func(i ptx.Int, n int) []Value
	store func(i ptx.Int, values []Value)
}

// Input declares a parameter that is only read. Its argument comes from [Pass].
func Input(k *ptx.Builder, t nd.Type) Buffer { return declare(k, t, false) }

// Output declares one that is written, and may be read.
func Output(k *ptx.Builder, t nd.Type) Buffer { return declare(k, t, true) }

// Pass adds the argument for a buffer of a's type.
func Pass(c kernel.Call, a nd.Array) {
	switch size := a.Type.Size(); {
	case a.Type == nd.Float16:
		launch.AddBuffer(c.Args, nd.Buffer[dtype.Float16](a))
	case a.Type == nd.BFloat16:
		launch.AddBuffer(c.Args, nd.Buffer[dtype.BFloat16](a))
	case size == 1:
		launch.AddBuffer(c.Args, a.Data)
	case size == 2:
		launch.AddBuffer(c.Args, nd.Buffer[uint16](a))
	case size == 4:
		launch.AddBuffer(c.Args, nd.Buffer[uint32](a))
	default:
		launch.AddBuffer(c.Args, nd.Buffer[uint64](a))
	}
}

// At reads element i.
func (b Buffer) At(i ptx.Int) Value { return b.load(i, 1)[0] }

// Set casts x to the buffer's type, and writes element i.
func (b Buffer) Set(i ptx.Int, x Value) { b.Store(i, x) }

// Load reads n elements in accesses of up to 16 bytes. N is a power of two, and divides i.
func (b Buffer) Load(i ptx.Int, n int) []Value { return b.load(i, n) }

// Store writes elements from i on, by the rules of Load and Set.
func (b Buffer) Store(i ptx.Int, values ...Value) { b.store(i, values) }

// declare takes most types as their bits, so that few kinds of array are compiled.
func declare(k *ptx.Builder, t nd.Type, written bool) Buffer {
	switch size := t.Size(); {
	case t == nd.Float16:
		return declareAs(k, t, written, fromHalf[dtype.Float16], toHalf[dtype.Float16])
	case t == nd.BFloat16:
		return declareAs(k, t, written, fromHalf[dtype.BFloat16], toHalf[dtype.BFloat16])
	case size == 1:
		return declareAs(k, t, written, fromByte, toByte)
	case size == 2:
		return declareAs(k, t, written, fromShort, toShort)
	case size == 4:
		return declareAs(k, t, written, fromWord, func(t nd.Type, x Value) Word { return x.Cast(t).Words()[0] })
	}
	return declareAs(k, t, written, fromLong, toLong)
}

func declareAs[T dtype.Number](k *ptx.Builder, t nd.Type, written bool, from func(nd.Type, ptx.Val[T]) Value, to func(nd.Type, Value) ptx.Val[T]) (b Buffer) {
	most := 16 / t.Size()
	var load func(ptx.Int, int) []ptx.Val[T]
	if written {
		array := ptx.Param[ptx.InOut[T]](k)
		load = array.Load
		b.store = func(i ptx.Int, values []Value) {
			stored := make([]ptx.Val[T], len(values))
			for j, x := range values {
				stored[j] = to(t, x)
			}
			for j := 0; j < len(stored); j += most {
				array.Store(i.AddC(j), stored[j:min(j+most, len(stored))]...)
			}
		}
	} else {
		load = ptx.Param[ptx.In[T]](k).Load
	}
	b.load = func(i ptx.Int, n int) (values []Value) {
		for j := 0; j < n; j += most {
			for _, x := range load(i.AddC(j), min(n, most)) {
				values = append(values, from(t, x))
			}
		}
		return values
	}
	return b
}

// Shared makes n elements of shared memory, of the type that t is computed in. Each
// takes one word or two, and is moved singly.
func Shared(k *ptx.Builder, t nd.Type, n int) Buffer {
	t = Computed(t)
	array := ptx.NewShared[uint32](k, n*wordsIn(t))
	load := func(i ptx.Int, count int) []Value {
		values := make([]Value, count)
		for j := range values {
			words := make([]Word, wordsIn(t))
			for w := range words {
				words[w] = array.At(i.AddC(w*n + j))
			}
			values[j] = FromWords(t, words...)
		}
		return values
	}
	return Buffer{load, func(i ptx.Int, values []Value) {
		for j, x := range values {
			for w, word := range x.Cast(t).Words() {
				array.Set(i.AddC(w*n+j), word)
			}
		}
	}}
}

func wordsIn(t nd.Type) int { return (t.Size() + 3) / 4 }

func fromHalf[T dtype.Float](_ nd.Type, x ptx.Val[T]) Value { return fromFloat(x) }
func toHalf[T dtype.Float](_ nd.Type, x Value) ptx.Val[T]   { return convert[T](x) }

func fromByte(t nd.Type, x ptx.Val[uint8]) Value {
	switch t {
	case nd.E4M3:
		return fromFloat(ptx.Bitcast[dtype.E4M3](x))
	case nd.E5M2:
		return fromFloat(ptx.Bitcast[dtype.E5M2](x))
	}
	return Value{nd.Uint8, ptx.Convert[uint32](x)}.Cast(t)
}

func toByte(t nd.Type, x Value) ptx.Val[uint8] {
	switch t {
	case nd.E4M3:
		return ptx.Bitcast[uint8](convert[dtype.E4M3](x))
	case nd.E5M2:
		return ptx.Bitcast[uint8](convert[dtype.E5M2](x))
	}
	return ptx.Convert[uint8](convert[uint32](x.Cast(t)))
}

func fromShort(t nd.Type, x ptx.Val[uint16]) Value {
	return Value{nd.Uint16, ptx.Convert[uint32](x)}.Cast(t)
}

func toShort(t nd.Type, x Value) ptx.Val[uint16] {
	return ptx.Convert[uint16](convert[uint32](x.Cast(t)))
}

func fromWord(t nd.Type, x Word) Value {
	if t == nd.Float32 {
		return FromFloat32(ptx.Bitcast[float32](x))
	}
	return Value{nd.Uint32, x}.Cast(t)
}

func fromLong(t nd.Type, x ptx.Val[uint64]) Value {
	if t == nd.Float64 {
		return Value{t, ptx.Bitcast[float64](x)}
	}
	return Value{nd.Uint64, x}.Cast(t)
}

func toLong(t nd.Type, x Value) ptx.Val[uint64] {
	if t == nd.Float64 {
		return ptx.Bitcast[uint64](convert[float64](x))
	}
	return convert[uint64](x.Cast(t))
}
