package emu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/emu"
)

// boxCopy loads a box from one tensor, and stores it both as it lies in shared memory and into another tensor.
const boxCopy = header + `.entry k(.param .align 64 .b8 from[128], .param .align 64 .b8 to[128], .param .u64 image) {
.shared .align 1024 .b8 s[8192]; .shared .u64 mb; .reg .pred p; .reg .b64 a, b, c, policy;
cvta.param.u64 a, from; cvta.param.u64 b, to; ld.param.u64 c, [image]; prefetch.tensormap [a]; mov.b64 policy, 0x1000000000000000;
mbarrier.init.shared.b64 [mb], 1; mbarrier.arrive.expect_tx.shared.b64 _, [mb], %[1]d;
cp.async.bulk.tensor.%[2]dd.shared::cluster.global.tile.mbarrier::complete_tx::bytes.L2::cache_hint [s], [a, %[3]s], [mb], policy;
L: mbarrier.try_wait.parity.shared.b64 p, [mb], 0; @!p bra L;
cp.async.bulk.global.shared::cta.bulk_group [c], [s], %[1]d;
cp.async.bulk.tensor.%[2]dd.global.shared::cta.bulk_group [b, %[4]s], [s];
cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;
}`

type boxCase struct {
	dims, box, from, to []int
	swizzle             int
}

func product(s []int) int {
	n := 1
	for _, x := range s {
		n *= x
	}
	return n
}

// index returns where the ith element of the box at origin is in the tensor, whose rows are padded to 64.
func (c boxCase) index(origin []int, i int) (index int, inside bool) {
	stride := 1
	for d, n := range c.box {
		x := origin[d] + i%n
		if x < 0 || x >= c.dims[d] {
			return 0, false
		}
		index, i, stride = index+x*stride, i/n, stride*choose(d == 0, 64, c.dims[d])
	}
	return index, true
}

func (c boxCase) run(t *testing.T) (image, tensor []uint32, text string, err error) {
	var mem emu.Memory
	image, tensor = make([]uint32, product(c.box)), slices.Repeat([]uint32{1 << 31}, 64*product(c.dims[1:]))
	addrs := []uint64{upload(t, &mem, sequence(len(tensor) + 1)[1:]), upload(t, &mem, tensor), upload(t, &mem, image)}
	l := emu.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{1, 1, 1}, Checks: true}
	for _, addr := range addrs[:2] {
		m := emu.TensorMap{Addr: addr, ElemSize: 4, Dims: c.dims, Box: c.box, Swizzle: c.swizzle}
		for d := 1; d < len(c.dims); d++ {
			m.Strides = append(m.Strides, 4*64*product(c.dims[1:d]))
		}
		encoded, err := m.Encode()
		require.NoError(t, err)
		l.Params = append(l.Params, encoded[:])
	}
	l.Params = append(l.Params, le(t, addrs[2]))
	braces := strings.NewReplacer("[", "{", "]", "}", " ", ",")
	text = fmt.Sprintf(boxCopy, 4*len(image), len(c.dims), braces.Replace(fmt.Sprint(c.from)), braces.Replace(fmt.Sprint(c.to)))
	err = load(t, text).Run(t.Context(), &mem, l)
	download(t, &mem, addrs[1], tensor)
	download(t, &mem, addrs[2], image)
	return image, tensor, text, err
}

func TestTensorCopies(t *testing.T) {
	for _, c := range []boxCase{
		{[]int{21}, []int{32}, []int{-4}, []int{8}, 0},
		{[]int{50, 20}, []int{32, 16}, []int{24, -3}, []int{28, 9}, 128},
		{[]int{50, 9, 3}, []int{16, 8, 2}, []int{4, 3, 2}, []int{0, 0, 0}, 64},
		{[]int{7, 5, 3, 2}, []int{8, 4, 2, 2}, []int{0, 2, -1, 0}, []int{4, 1, 2, 1}, 32},
		{[]int{9, 2, 3, 2, 3}, []int{4, 2, 2, 1, 2}, []int{4, 0, 1, 1, 1}, []int{8, 1, 0, 0, 2}, 0},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			image, tensor, text, err := c.run(t)
			require.NoError(t, err)
			wantImage, wantTensor := make([]uint32, len(image)), slices.Repeat([]uint32{1 << 31}, len(tensor))
			// A store's rows end on a 16-byte boundary, even past the tensor's edge.
			stored := boxCase{dims: append([]int{(c.dims[0] + 3) &^ 3}, c.dims[1:]...), box: c.box}
			for i := range image {
				from, inside := c.index(c.from, i)
				x := uint32(choose(inside, from+1, 0))
				wantImage[swizzle(4*i, c.swizzle)/4] = x
				if to, inside := stored.index(c.to, i); inside {
					wantTensor[to] = x
				}
			}
			assert.Equal(t, wantImage, image)
			assert.Equal(t, wantTensor, tensor)
			assemble(t, text)
		})
	}
}

func TestBadTensorCopies(t *testing.T) {
	for kind, c := range map[emu.FaultKind]boxCase{
		emu.Misaligned:  {[]int{32}, []int{8}, []int{1}, []int{0}, 0},
		emu.Illegal:     {[]int{32}, []int{8}, []int{0}, []int{-4}, 0},
		emu.OutOfBounds: {[]int{64, 64}, []int{64, 33}, []int{0, 0}, []int{0, 0}, 0},
	} {
		_, _, _, err := c.run(t)
		assert.ErrorIs(t, err, kind)
	}
}

func TestBadTensorMaps(t *testing.T) {
	for want, change := range map[string]func(*emu.TensorMap){
		"0 dimensions":     func(m *emu.TensorMap) { m.Dims = nil },
		"0 strides":        func(m *emu.TensorMap) { m.Strides = nil },
		"have 3 bytes":     func(m *emu.TensorMap) { m.ElemSize = 3 },
		"address is 0x108": func(m *emu.TensorMap) { m.Addr += 8 },
		"dimension 1 is 0": func(m *emu.TensorMap) { m.Dims[1] = 0 },
		"box is 257":       func(m *emu.TensorMap) { m.Box[1] = 257 },
		"is 200 bytes":     func(m *emu.TensorMap) { m.Strides[0] = 200 },
		"rows of 8 bytes":  func(m *emu.TensorMap) { m.Box[0] = 4 },
		"64-byte swizzle":  func(m *emu.TensorMap) { m.Swizzle = 64 },
		"swizzle is 16":    func(m *emu.TensorMap) { m.Swizzle = 16 },
	} {
		m := emu.TensorMap{Addr: 256, ElemSize: 2, Dims: []int{100, 9}, Strides: []int{208}, Box: []int{64, 8}}
		change(&m)
		_, err := m.Encode()
		require.ErrorIs(t, err, emu.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
