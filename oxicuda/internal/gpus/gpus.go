// Package gpus lists the devices that work is spread over when nobody names any.
package gpus

import (
	"os"
	"strings"

	"github.com/oxicuda-go/oxicuda/driver"
)

// Names returns every real GPU of the first back end that has one, since the others list the same
// GPUs again. If there is none, or $OXICUDA_DEVICE is set, it returns just the fallback: "" or "auto".
func Names(fallback string) (names []string) {
	if os.Getenv("OXICUDA_DEVICE") == "" {
		devices, _ := driver.Devices()
		for _, d := range devices {
			if !d.Software && (names == nil || backend(d.Name) == backend(names[0])) {
				names = append(names, d.Name)
			}
		}
	}
	if names == nil {
		return []string{fallback}
	}
	return names
}

func backend(name string) string {
	backend, _, _ := strings.Cut(name, ":")
	return backend
}
