package tile

import "github.com/oxicuda-go/oxicuda/ptx"

// Warp returns the index of the thread's warp in its block. Every lane calls it.
func Warp(k *ptx.Builder) ptx.Int {
	// The shuffle shows the compiler that all lanes agree, so that addresses and
	// descriptors made from the index stay in the warp's uniform registers.
	return ptx.Shuffle(k.ThreadIdx().X.DivC(warpSize), k.Int(0))
}

// Warpgroup returns the index of the thread's group of four warps. Every lane calls it.
func Warpgroup(k *ptx.Builder) ptx.Int { return Warp(k).DivC(warpgroupWarps) }

func laneOf(k *ptx.Builder) ptx.Int { return k.ThreadIdx().X.RemC(warpSize) }
