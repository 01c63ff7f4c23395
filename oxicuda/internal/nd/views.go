package nd

import "slices"

// view returns the array that starts some elements into a, with Data cut to fit.
func (a Array) view(offset int, shape, strides []int) Array {
	span := 1
	for dim, size := range shape {
		span += (size - 1) * strides[dim]
	}
	if Count(shape) == 0 {
		offset, span = 0, 0
	}
	size := a.Type.Size()
	return Array{a.Data.Slice(offset*size, (offset+span)*size), a.Type, shape, strides}
}

// Permute returns the view whose dimension i is a's dimension order[i]. It panics
// unless order has each once, as [Axes] and a test of its length ensure.
func (a Array) Permute(order ...int) Array {
	shape, strides := make([]int, a.Rank()), make([]int, a.Rank())
	for i := range shape {
		shape[i], strides[i] = a.Shape[order[i]], a.Strides[order[i]]
	}
	return Array{a.Data, a.Type, shape, strides}
}

// Swap returns the view with two dimensions exchanged.
func (a Array) Swap(i, j int) Array {
	order := RowMajor(a.Rank())
	order[i], order[j] = j, i
	return a.Permute(order...)
}

// Slice returns the view of every step-th index from i up to j along a dimension.
// It panics unless 0 ≤ i ≤ j ≤ the size, and the step is positive.
func (a Array) Slice(dim, i, j, step int) Array {
	if i < 0 || j < i || j > a.Shape[dim] || step < 1 {
		panic(Invalid("%d:%d:%d is not a slice of dimension %d of %v", i, j, step, dim, a))
	}
	shape, strides := slices.Clone(a.Shape), slices.Clone(a.Strides)
	step = min(step, max(j-i, 1))
	shape[dim] = (j - i + step - 1) / step
	strides[dim] *= step
	return a.view(i*a.Strides[dim], shape, strides)
}

// Pick returns the view at one index of a dimension, without that dimension. It panics as Slice does.
func (a Array) Pick(dim, i int) Array {
	a = a.Slice(dim, i, i+1, 1)
	a.Shape, a.Strides = slices.Delete(a.Shape, dim, dim+1), slices.Delete(a.Strides, dim, dim+1)
	return a
}

// Unsqueeze returns the view with a new dimension of size one.
func (a Array) Unsqueeze(dim int) Array {
	stride := 1
	if dim < a.Rank() {
		stride = a.Shape[dim] * a.Strides[dim]
	}
	a.Shape, a.Strides = slices.Insert(slices.Clone(a.Shape), dim, 1), slices.Insert(slices.Clone(a.Strides), dim, stride)
	return a
}

// Expand returns the view that repeats a to fill a shape.
func (a Array) Expand(shape ...int) (Array, error) {
	if err := CheckShape(shape); err != nil {
		return Array{}, err
	}
	strides, added := make([]int, len(shape)), len(shape)-a.Rank()
	for dim, size := range a.Shape {
		switch {
		case added >= 0 && size == shape[added+dim]:
			strides[added+dim] = a.Strides[dim]
		case added < 0 || size != 1:
			return Array{}, Invalid("%v does not broadcast to %v", a, shape)
		}
	}
	return a.view(0, slices.Clone(shape), strides), nil
}

// Reshape returns the view with a's elements, in row-major order, in a shape of the
// same count. It reports false if no strides can do that, and a must be copied first.
func (a Array) Reshape(shape ...int) (Array, bool) {
	strides := stridesIn(shape, RowMajor(len(shape)))
	if a.Len() > 1 {
		// Each run of evenly spaced elements must be shared out among whole new dimensions.
		old, left, stride := a.Rank(), 1, 1
		for dim, size := range slices.Backward(shape) {
			for left%size != 0 {
				if old--; a.Shape[old] == 1 {
					continue
				}
				if left == 1 {
					stride = a.Strides[old]
				} else if a.Strides[old] != stride*left {
					return Array{}, false
				}
				left *= a.Shape[old]
			}
			strides[dim] = stride
			left, stride = left/size, stride*size
		}
	}
	return Array{a.Data, a.Type, slices.Clone(shape), strides}, true
}

// As returns the view of the same bits as another type of the same size.
func (a Array) As(t Type) Array {
	a.Type = t
	return a
}
