package nd

import (
	"math/bits"
	"slices"
)

// MaxRank is the most dimensions that an array has.
const MaxRank = 16

// maxElements keeps every count of bytes, and the sum of two, within an int.
const maxElements = 1<<(bits.UintSize-6) - 1

// Count returns the number of elements in a shape that [CheckShape] has passed.
func Count(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

// CheckShape refuses a shape that no array can have.
func CheckShape(shape []int) error {
	if len(shape) > MaxRank {
		return Limit("a shape has %d dimensions, and the most is %d", len(shape), MaxRank)
	}
	n := 1
	for _, size := range shape {
		switch {
		case size < 0:
			return Invalid("the shape %v has a negative size", shape)
		case size > maxElements/n:
			return Limit("the shape %v has too many elements", shape)
		}
		n *= max(size, 1) // the strides of an empty array must not overflow either
	}
	return nil
}

// Axis returns the dimension of that number, which counts from the end if it is negative.
func Axis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, Invalid("there is no dimension %d among %d", axis, rank)
	}
	return (axis + rank) % rank, nil
}

// Axes is [Axis] for several, all of which must differ.
func Axes(axes []int, rank int) ([]int, error) {
	found := make([]int, len(axes))
	for i, axis := range axes {
		var err error
		if found[i], err = Axis(axis, rank); err != nil {
			return nil, err
		}
		if slices.Contains(found[:i], found[i]) {
			return nil, Invalid("%v names a dimension twice", axes)
		}
	}
	return found, nil
}

// Broadcast returns the shape that all the shapes stretch to, by NumPy's rule.
func Broadcast(shapes ...[]int) ([]int, error) {
	rank := 0
	for _, shape := range shapes {
		rank = max(rank, len(shape))
	}
	all := slices.Repeat([]int{1}, rank)
	for _, shape := range shapes {
		last := all[rank-len(shape):]
		for i, size := range shape {
			if last[i] == 1 {
				last[i] = size
			} else if size != 1 && size != last[i] {
				return nil, Invalid("the shapes %v do not broadcast; from the last dimension back, sizes must be equal or 1", shapes)
			}
		}
	}
	return all, CheckShape(all)
}

// Infer returns a shape of n elements, in which a size of -1 has become whatever fits.
func Infer(shape []int, n int) ([]int, error) {
	full := slices.Clone(shape)
	free := slices.Index(full, -1)
	if free >= 0 {
		full[free] = 1
	}
	if err := CheckShape(full); err != nil {
		return nil, err
	}
	if rest := Count(full); free >= 0 && rest > 0 {
		full[free] = n / rest
	} else if free >= 0 {
		return nil, Invalid("the shape %v is empty whatever -1 stands for", shape)
	}
	if Count(full) != n {
		return nil, Invalid("the shape %v cannot have %d elements", shape, n)
	}
	return full, nil
}

// RowMajor returns the order of dimensions, outermost first, of a packed array.
func RowMajor(rank int) []int {
	order := make([]int, rank)
	for i := range order {
		order[i] = i
	}
	return order
}

// ChannelsLast returns the order in which dimension 1 is innermost.
func ChannelsLast(rank int) []int {
	order := RowMajor(rank)
	if rank > 2 {
		order = append(slices.Delete(order, 1, 2), 1)
	}
	return order
}

// stridesIn returns the strides that leave no gaps when dimensions nest in that order.
func stridesIn(shape, order []int) []int {
	strides, n := make([]int, len(shape)), 1
	for _, dim := range slices.Backward(order) {
		strides[dim] = n
		n *= max(shape[dim], 1)
	}
	return strides
}
