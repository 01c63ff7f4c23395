// This program splits a matrix product across the tiles of an Intel GPU. Each tile
// computes a band of the result's rows, from that band of A and the whole of B.
//
//	go run ./oxicuda/examples/tiles -n 4096
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/levelzero"
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

func main() {
	device, n := flag.Int("device", 0, "the number of the Level Zero device"), flag.Int("n", 1024, "the order of the matrices")
	flag.Parse()
	log.SetFlags(0)
	if *n < 1 {
		log.Fatal("-n must be positive")
	}
	tiles, err := levelzero.Tiles(*device)
	if err != nil {
		log.Fatal(err)
	}
	ones := slices.Repeat([]float32{1}, *n**n)
	c, err := multiply(tiles, *n, *n, *n, ones, ones)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("on %v, the square of a %d×%[2]d matrix of ones holds from %g to %g\n", tiles, *n, slices.Min(c), slices.Max(c))
}

// multiply returns the product of the m×k matrix a and the k×n matrix b.
func multiply(tiles []string, m, n, k int, a, b []float32) (_ []float32, err error) {
	var streams []*driver.Stream
	for _, name := range tiles {
		tile, openErr := driver.Open(name)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, tile.Close()) }() // which frees its buffers
		streams = append(streams, tile.Stream())
	}

	// B crosses the bus once, and goes on from the first tile to the others.
	first := streams[0]
	original, err := memory.From(first, b)
	if err != nil {
		return nil, err
	}
	copies := []memory.Buffer[float32]{original}
	for _, s := range streams[1:] {
		own, err := memory.Alloc[float32](s, len(b))
		if err != nil {
			return nil, err
		}
		if err := memory.CopyPeer(s, own, first, original); err != nil {
			return nil, err
		}
		copies = append(copies, own)
	}

	// Nothing here waits, so the tiles work side by side.
	bands := make([]memory.Buffer[float32], len(streams))
	for i, s := range streams {
		from, to := m*i/len(streams), m*(i+1)/len(streams)
		if bands[i], err = band(s, to-from, n, k, a[from*k:to*k], copies[i]); err != nil {
			return nil, err
		}
	}

	c := make([]float32, 0, m*n)
	for i, s := range streams {
		rows, err := bands[i].ToHost(s)
		if err != nil {
			return nil, err
		}
		c = append(c, rows...)
	}
	return c, nil
}

// band enqueues the product of some rows of A with B.
func band(s *driver.Stream, m, n, k int, rows []float32, b memory.Buffer[float32]) (c memory.Buffer[float32], err error) {
	a, err := memory.From(s, rows)
	if err != nil {
		return c, err
	}
	if c, err = memory.Alloc[float32](s, m*n); err != nil {
		return c, err
	}
	return c, blas.Gemm(s, 1, blas.NewMatrix(m, k, a), blas.NewMatrix(k, n, b), 0, blas.NewMatrix(m, n, c))
}
