package cxx

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// carrier returns the C++ type that holds a value of type t.
func carrier(t ir.Type) string {
	switch t {
	case ir.Bool:
		return "bool"
	case ir.F32:
		return "float"
	case ir.F64:
		return "double"
	default:
		return fmt.Sprint("u", max(32, t.Bits()))
	}
}

// native returns the C++ type that is t itself, which must not be a small float.
func native(t ir.Type) string {
	switch {
	case t.IsSigned():
		return fmt.Sprint("i", t.Bits())
	case t.IsInt():
		return fmt.Sprint("u", t.Bits())
	}
	return carrier(t)
}

func isReal(t ir.Type) bool { return t == ir.F32 || t == ir.F64 }

func call(function string, args ...string) string {
	return function + "(" + strings.Join(args, ", ") + ")"
}

// toBits returns the bits of x, which has type t, as an unsigned integer.
func toBits(t ir.Type, x string) string {
	if isReal(t) {
		return call("bits_of", x)
	}
	return x
}

// fromBits is the reverse of toBits.
func fromBits(t ir.Type, x string) string {
	if isReal(t) {
		return call("float_from", x)
	}
	return x
}

// literal returns the constant of type t that has the given bits.
func literal(t ir.Type, bits uint64) string {
	bits = t.Unsigned().Wrap(bits)
	switch {
	case t == ir.Bool:
		return strconv.FormatBool(bits != 0)
	case t == ir.F32 && isOrdinary(float64(math.Float32frombits(uint32(bits))), 0x1p-126):
		return fmt.Sprintf("(%sf)", strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'e', -1, 32))
	case t == ir.F64 && isOrdinary(math.Float64frombits(bits), 0x1p-1022):
		return fmt.Sprintf("(%s)", strconv.FormatFloat(math.Float64frombits(bits), 'e', -1, 64))
	case t.Size() == 8:
		return fromBits(t, fmt.Sprintf("u64(%du)", bits))
	}
	return fromBits(t, fmt.Sprintf("%du", bits))
}

// isOrdinary reports whether x is zero or a normal number, which any compiler reads exactly.
func isOrdinary(x, leastNormal float64) bool {
	return x == 0 || math.Abs(x) >= leastNormal && !math.IsInf(x, 0)
}

// value returns an expression for v that needs no parentheses.
func (p *printer) value(v *ir.Value) string {
	if bits, ok := v.Const(); ok {
		return literal(v.Type, bits)
	}
	if v.Def != nil {
		return p.values[v]
	}
	i := slices.IndexFunc(p.kernel.Params, func(param *ir.Param) bool { return param.Value == v })
	x := p.argument(kernarg.Bits.Of(i), v.Type.Size())
	switch {
	case v.Type == ir.Bool:
		return call("bool", x)
	case v.Type.Size() < 4:
		return call("u32", call(native(v.Type.Unsigned()), x))
	}
	return fromBits(v.Type, x)
}

// signed is value, with the sign that v's type has.
func (p *printer) signed(v *ir.Value) string {
	if v.Type.IsSigned() {
		return call(native(v.Type), p.value(v))
	}
	return p.value(v)
}

func (p *printer) conversion(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpBitcast:
		p.define(in.Results[0], fromBits(in.Results[0].Type, toBits(in.Args[0].Type, p.value(in.Args[0]))))
	case ir.OpConvert:
		p.define(in.Results[0], p.convert(in.Results[0].Type, in.Args[0]))
	case ir.OpPack:
		p.define(in.Results[0], p.pack(in.Args)[0])
	case ir.OpUnpack:
		p.unpack(in.Results, p.value(in.Args[0]))
	default:
		return false
	}
	return true
}

func (p *printer) convert(to ir.Type, v *ir.Value) string {
	switch from, x := v.Type, p.signed(v); {
	case from == ir.F16:
		return call("widen_half", x)
	case to == ir.F16:
		return call("round_to_half", x)
	case to.IsFloat():
		return call(native(to), x)
	case from.IsInt():
		return call(native(to.Unsigned()), x)
	default:
		return saturate(to, from, x)
	}
}

// saturate turns a float into an integer. C++ defines that only within range.
func saturate(to, from ir.Type, x string) string {
	float := func(x float64) string {
		if from == ir.F32 {
			return literal(from, uint64(math.Float32bits(float32(x))))
		}
		return literal(from, math.Float64bits(x))
	}
	bits, least := to.Bits(), 0.0
	if to.IsSigned() {
		bits--
		least = -math.Ldexp(1, bits)
	}
	within := call(carrier(to), call(native(to), call("fmax", x, float(least))))
	return fmt.Sprintf("%s >= %s ? %s : %s", x, float(math.Ldexp(1, bits)), literal(to, 1<<bits-1), within)
}

// pack returns the words that values of one type fill, lowest first. If they
// do not fill a word, zeros do.
func (p *printer) pack(values []*ir.Value) (words []string) {
	t := values[0].Type
	for part := range slices.Chunk(values, max(1, 4/t.Size())) {
		terms := []string{toBits(t, p.value(part[0]))}
		for i, v := range part[1:] {
			terms = append(terms, fmt.Sprintf("%s << %d", p.value(v), (i+1)*t.Bits()))
		}
		if x := strings.Join(terms, " | "); t.Size() == 8 {
			words = append(words, call("low_word", x), call("high_word", x))
		} else {
			words = append(words, x)
		}
	}
	return words
}

// unpack is the reverse of pack.
func (p *printer) unpack(values []*ir.Value, words ...string) {
	for i, v := range values {
		t := v.Type
		x := words[i*t.Size()/4]
		switch {
		case t.Size() == 8:
			x = call("join_words", x, words[2*i+1])
		case t.Size() < 4:
			x = fmt.Sprintf("%s(%s >> %d)", native(t.Unsigned()), x, i*t.Bits()%32)
		}
		p.define(v, fromBits(t, x))
	}
}
