package devicepool_test

import (
	"context"
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/devicepool"
)

// This keeps a table on each device, and serves each request from whichever comes next.
func Example() {
	pool, err := devicepool.Open(devicepool.Config{Devices: []string{"emu", "emu:1"}})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	var tables []memory.Buffer[int32]
	for _, device := range pool.Status() {
		table, err := memory.From(device.Context.Stream(), []int32{0, 1, 4})
		if err != nil {
			log.Fatal(err)
		}
		tables = append(tables, table)
	}

	for request := range 3 {
		pool.Do(context.Background(), func(l *devicepool.Lease) error {
			answer, err := tables[l.Index()].Slice(request, request+1).ToHost(l.Stream())
			fmt.Println(answer, "from", l.Stream().Context().Device().Name)
			return err
		})
	}
	// Output:
	// [0] from emu
	// [1] from emu:1
	// [4] from emu
}
