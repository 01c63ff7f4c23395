package compute_test

import (
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/oxicuda/compute"
)

// Subtract from each row its mean.
func ExampleOpen() {
	b, err := compute.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()
	x, _ := backend.From(b, []float32{1, 3, 10, 20}, 2, 2)
	means, _ := b.Alloc(backend.Float32, 2, 1)

	b.Reduce(backend.Mean, means, x, 1)
	b.Binary(backend.Sub, x, x, means)
	centred, _ := backend.ToHost[float32](b, x)
	fmt.Printf("%.1f\n", centred)
	// Output: [-1.0 1.0 -5.0 5.0]
}
