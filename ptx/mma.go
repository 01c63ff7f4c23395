package ptx

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Factor is the types that tensor cores multiply. They read a float32 as TF32,
// ignoring its last 13 bits.
type Factor interface {
	dtype.Float16 | dtype.BFloat16 | dtype.E4M3 | dtype.E5M2 | float32 | int8 | uint8
}

// Sum is the types that tensor cores accumulate in: float32 for floats, and
// int32 for integers.
type Sum interface{ float32 | int32 }

func product[T Factor, S Sum](k *Builder) ir.Product {
	elem, sum := typeOf[T](), typeOf[S]()
	if elem.IsFloat() != sum.IsFloat() {
		k.Fail("tensor cores do not sum %v in %v", elem, sum)
	}
	return ir.Product{Elem: elem}
}

// MMA returns a·b + c, computed by a whole warp on its tensor core. A is 16×K,
// b is K×8 and c is 16×8, where K elements take 32 bytes. It needs [FeatureMMA].
//
// Lane l holds c's columns 2(l%4) and the next: of row l/4 in c[0] and c[1],
// and of row l/4+8 in c[2] and c[3]. The words of a and b are laid out as
// [LoadMatrices] gives them: a's are its upper left, lower left, upper right and
// lower right quarters, and b's are the two halves of its transpose.
func MMA[T Factor, S Sum](a [4]Packed[T], b [2]Packed[T], c [4]Val[S]) [4]Val[S] {
	k := c[0].k
	args := append(usePacked(append(a[:], b[:]...)), useAll(c[:])...)
	return [4]Val[S](computeAll[S](k, 4, ir.Instr{Op: ir.OpMMA, Attr: product[T, S](k), Args: args}))
}

// MMAFloat64 is [MMA] in float64, where K is 4, 8 or 16: a lane holds K/2
// elements of a, and K/4 of b. It needs [FeatureMMAFloat64], and is faster than
// [FMA] only on data-centre GPUs.
//
// With d = l%4 + 4i, lane l holds a's column d of row l/4 in a[2i], and of row
// l/4+8 in a[2i+1]. It holds b's row d of column l/4 in b[i].
func MMAFloat64(a, b []Val[float64], c [4]Val[float64]) [4]Val[float64] {
	k := c[0].k
	k.check()
	if n := len(b); n != 1 && n != 2 && n != 4 || len(a) != 2*n {
		k.Fail("MMAFloat64 takes 1, 2 or 4 elements of b and twice as many of a, not %d and %d", n, len(a))
	}
	return [4]Val[float64](computeAll[float64](k, 4, ir.Instr{Op: ir.OpMMAFloat64, Args: useAll(slices.Concat(a, b, c[:]))}))
}

// LoadMatrices has a warp read n matrices (1, 2 or 4) of eight 16-byte rows.
// Lane l gives the index, aligned to 16 bytes, of row l%8 of matrix l/8. It
// gets one word of each matrix: word l%4 of row l/4, after the matrix of 16-bit
// elements is transposed, if that is asked for. It needs [FeatureMMA].
func LoadMatrices[T dtype.Number](src Shared[T], row Int, n int, transpose bool) []Packed[T] {
	checkMatrices[T](src.k, n, transpose)
	words := make([]Packed[T], n)
	for i, w := range computeAll[uint32](src.k, n, region(src.array).access(ir.OpLoadMatrix, ir.Transposed(transpose), row)) {
		words[i].Bits = w
	}
	return words
}

// StoreMatrices is the reverse of [LoadMatrices]. It needs [FeatureStoreMatrix].
func StoreMatrices[T dtype.Number](dst Shared[T], row Int, words []Packed[T], transpose bool) {
	checkMatrices[T](dst.k, len(words), transpose)
	dst.k.at().Emit(region(dst.array).access(ir.OpStoreMatrix, ir.Transposed(transpose), row, usePacked(words)...))
}

func checkMatrices[T dtype.Number](k *Builder, n int, transpose bool) {
	if n != 1 && n != 2 && n != 4 {
		k.Fail("a warp moves 1, 2 or 4 matrices at once, not %d", n)
	}
	checkTranspose[T](k, transpose)
}

func checkTranspose[T dtype.Number](k *Builder, transpose bool) {
	if t := typeOf[T](); transpose && t.Size() != 2 {
		k.Fail("the hardware transposes only 16-bit elements, not %v", t)
	}
}
