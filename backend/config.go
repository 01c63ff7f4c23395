package backend

import "fmt"

// GemmConfig is the settings of [Backend.Gemm].
type GemmConfig struct {
	_ struct{}

	// TransA says that a is stored as [k, m], and TransB that b is stored as [n, k].
	TransA, TransB bool
}

// Conv2DConfig is the settings and optional operands of [Backend.Conv2D]. Each pair
// is for the height and then the width.
type Conv2DConfig struct {
	_        struct{}
	Stride   [2]int // 0 means 1
	Padding  [2]int // zeros on both sides
	Dilation [2]int // the distance between a filter's taps; 0 means 1
	Groups   int    // of channels that do not mix; 0 means 1
	Bias     Tensor // [filters], added to y
}

// Shape returns the shape of the y that [Backend.Conv2D] makes of an x and a w of
// those shapes: [batch, filters, height, width].
func (c Conv2DConfig) Shape(x, w []int) ([]int, error) {
	const most = 1 << 28 // so that nothing here overflows
	invalid := func(format string, args ...any) ([]int, error) {
		return nil, fmt.Errorf("backend.Conv2D: %w: %s", ErrInvalid, fmt.Sprintf(format, args...))
	}
	_, errX := elements(x)
	_, errW := elements(w)
	if len(x) != 4 || len(w) != 4 || errX != nil || errW != nil {
		return invalid("x is %v and w is %v; they must be [batch, channels, height, width] and [filters, channels/groups, rows, columns]", x, w)
	}
	if groups := max(c.Groups, 1); c.Groups < 0 || w[0]%groups != 0 || x[1]%groups != 0 || x[1]/groups != w[1] {
		return invalid("x is %v, w is %v and Groups is %d; the groups must divide the filters, and each have the channels of one", x, w, c.Groups)
	}
	y := []int{x[0], w[0], 0, 0}
	for i := range 2 {
		stride, padding, dilation, taps := c.Stride[i], c.Padding[i], c.Dilation[i], w[2+i]
		if min(stride, padding, dilation) < 0 || max(stride, padding, dilation) > most {
			return invalid("Stride is %v, Padding %v and Dilation %v; each must be from 0 to 2²⁸", c.Stride, c.Padding, c.Dilation)
		}
		stride, dilation = max(stride, 1), max(dilation, 1)
		padded := x[2+i] + 2*padding
		if taps < 1 || padded < 1 || taps-1 > (padded-1)/dilation {
			return invalid("x is %v and w is %v; a filter needs a tap, and once dilated must fit in the padded x", x, w)
		}
		y[2+i] = (padded-1-(taps-1)*dilation)/stride + 1
	}
	return y, nil
}

// AttentionConfig is the settings and optional operands of [Backend.Attention]. With
// the zero value, every query sees every key.
type AttentionConfig struct {
	_ struct{}

	// Scale multiplies the scores. Zero means 1/√size.
	Scale float32
	// Causal hides the keys after a query's position. The last query is at the last
	// key, as decoding with a cache needs.
	Causal bool
	// Mask is added to the scaled scores. It broadcasts to [batch, heads, queries,
	// keys]. -Inf, or anything below -10³⁰, hides a key.
	Mask Tensor
}
