package kit

import (
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var lists = sync.Pool{New: func() any { return new(launch.Args) }}

// Args lends an empty list of arguments, for one call of [Run]. A list that is never
// run is left to the garbage collector.
func Args() *launch.Args { return lists.Get().(*launch.Args) }

// Run enqueues a kernel, and takes back the list that [Args] lent, even if it fails.
// The list must not be used again.
func Run(s *driver.Stream, k *ptx.Kernel, c launch.Config, args *launch.Args) error {
	err := args.Run(s, k, c)
	args.Reset()
	lists.Put(args)
	return err
}
