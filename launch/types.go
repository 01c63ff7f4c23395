package launch

import (
	"math/bits"
	"reflect"
	"strings"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/rt"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// A launch allocates nothing only if the compiler can see that its arguments do
// not escape. Calling a method through the interface, or handing an argument to
// package fmt, would make them all escape, on every launch. So a buffer is
// recognised by its interface's type word and read through the data word, and
// messages name reflect.TypeOf(arg), never the argument.

// words is how Go lays out an empty interface.
type words struct{ typ, data unsafe.Pointer }

func typeWord(arg any) uintptr { return uintptr((*words)(unsafe.Pointer(&arg)).typ) }

func dataWord(arg any) unsafe.Pointer { return (*words)(unsafe.Pointer(&arg)).data }

// viewIn returns the view of an argument that is known to be a memory.Buffer.
func viewIn(arg any) *rt.View { return (*rt.View)(dataWord(arg)) }

// A Buffer is as large as its view, or these do not compile.
const (
	_ = unsafe.Sizeof(memory.Buffer[complex128]{}) - unsafe.Sizeof(rt.View{})
	_ = unsafe.Sizeof(rt.View{}) - unsafe.Sizeof(memory.Buffer[complex128]{})
)

// element describes the Go side of an element type.
type element struct {
	buffer uintptr // the type word of its Buffer
	shift  uint8   // the logarithm of its size
}

func elementOf[T any]() element {
	return element{typeWord(memory.Buffer[T]{}), uint8(bits.TrailingZeros(uint(unsafe.Sizeof(*new(T)))))}
}

var elements = [...]element{
	ir.Index: elementOf[int](),
	ir.I8:    elementOf[int8](), ir.I16: elementOf[int16](), ir.I32: elementOf[int32](), ir.I64: elementOf[int64](),
	ir.U8: elementOf[uint8](), ir.U16: elementOf[uint16](), ir.U32: elementOf[uint32](), ir.U64: elementOf[uint64](),
	ir.E4M3: elementOf[dtype.E4M3](), ir.E5M2: elementOf[dtype.E5M2](),
	ir.F16: elementOf[dtype.Float16](), ir.BF16: elementOf[dtype.BFloat16](),
	ir.F32: elementOf[float32](), ir.F64: elementOf[float64](),
}

var memoryPath = reflect.TypeFor[memory.Buffer[byte]]().PkgPath()

// isBuffer reports whether arg is a memory.Buffer of any element type.
func isBuffer(arg any) bool {
	t := reflect.TypeOf(arg)
	return t != nil && t.PkgPath() == memoryPath && strings.HasPrefix(t.Name(), "Buffer[")
}

var dtypePath = reflect.TypeFor[dtype.Float16]().PkgPath()

// typeName returns t's name as a user would write it.
func typeName(t reflect.Type) string {
	if t == nil {
		return "nil"
	}
	return strings.ReplaceAll(t.String(), dtypePath, "dtype")
}

func wrongType(arg any, want string) error {
	t := reflect.TypeOf(arg)
	cure := "check the order and types of the arguments"
	if t != nil && t.Kind() == reflect.Slice {
		cure = "copy it to the device with memory.From"
	}
	return invalid("got %s for a parameter that takes %s; %s", typeName(t), want, cure)
}
