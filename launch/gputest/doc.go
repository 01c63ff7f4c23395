// Package gputest tests kernels, on whichever device OXICUDA_DEVICE names. The
// default is the emulator, so the tests need no GPU.
//
//	s := gputest.Stream(t)
//	host := gputest.Random[float32](1, 1000)
//	x := gputest.Input(t, s, host)
//	y := gputest.Output[float32](t, s, len(host))
//	if err := launch.Run(s, square, launch.For(x.Len()), x, y); err != nil {
//		t.Fatal(err)
//	}
//	want := gputest.Float64s(host)
//	for i := range want {
//		want[i] *= want[i]
//	}
//	gputest.Check(t, s, y, want, gputest.Tolerance{Rel: 1e-7})
//
// The buffers lie between guard zones, and outputs start out poisoned, so that a
// kernel that writes too much or too little fails the test.
package gputest
