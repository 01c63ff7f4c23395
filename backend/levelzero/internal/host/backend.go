// Package host implements package hal on Level Zero.
//
// Memory is unified shared memory, so a span is an address. Each hal queue is an
// immediate command list, and a point in one is an event from the device's pools.
// The device never waits for the host: work that must is kept back (see queue).
package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/internal/platform"
	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	name            = "levelzero"
	libraryVariable = "OXICUDA_LIBZE"
)

// Backend lists whole GPUs. Their tiles take the numbers that follow, and are not
// listed, so that a program which uses every device uses no engine twice.
type Backend struct {
	find func() (*inventory, error)
}

type inventory struct {
	all   []*adapter
	roots int // how many of all are not tiles
}

// New returns the back end, which loads Level Zero when first asked about a device.
func New() *Backend {
	return &Backend{sync.OnceValues(func() (*inventory, error) {
		if err := platform.Check("Level Zero", "linux/amd64", "windows/amd64"); err != nil {
			return nil, err
		}
		return discover(cmp.Or(os.Getenv(libraryVariable), loaderName()))
	})}
}

func loaderName() string {
	if runtime.GOOS == "windows" {
		return "ze_loader.dll"
	}
	return "libze_loader.so.1"
}

// Name is the first part of its devices' names.
func (*Backend) Name() string { return name }

// Adapters lists the devices that are not tiles.
func (b *Backend) Adapters() ([]hal.Adapter, error) {
	found, err := b.find()
	if err != nil {
		return nil, err
	}
	adapters := make([]hal.Adapter, found.roots)
	for i := range adapters {
		adapters[i] = found.all[i]
	}
	return adapters, nil
}

// Adapter returns a device or a tile, or nil if none has that number.
func (b *Backend) Adapter(index int) hal.Adapter {
	found, err := b.find()
	if err != nil || index < 0 || index >= len(found.all) {
		return nil
	}
	return found.all[index]
}

// Tiles returns the names of a device's tiles, or its own if it has none.
func (b *Backend) Tiles(index int) ([]string, error) {
	found, err := b.find()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(found.all) {
		return nil, &hal.Error{
			Kind: hal.ErrNoDevice, Cause: fmt.Sprintf("there is no device %d, as %s has %d", index, name, found.roots),
			Cure: "they are numbered from 0",
		}
	}
	if tiles := found.all[index].tiles; len(tiles) > 0 {
		return slices.Clone(tiles), nil
	}
	return []string{deviceName(index)}, nil
}

func deviceName(index int) string { return fmt.Sprintf("%s:%d", name, index) }

// discover returns the devices of the loader at a place.
func discover(place string) (*inventory, error) {
	unavailable := func(cause, cure string) error {
		return &hal.UnavailableError{Tried: []string{fmt.Sprintf("%s (%s)", place, cause)}, Cure: cure}
	}
	api, err := ze.Open(place)
	if err != nil {
		return nil, unavailable(err.Error(), "install Level Zero's loader and Intel's GPU driver, or set "+libraryVariable+" to the path of the loader")
	}
	drivers, err := api.Drivers()
	if e, ok := errors.AsType[*ze.Error](err); ok {
		return nil, unavailable(explain(e).Cause, cmp.Or(explain(e).Cure, updateDriver))
	}
	found := number(api, drivers)
	if found.roots == 0 {
		return nil, unavailable("no driver sees a GPU", installDriver)
	}
	return found, nil
}

// number puts the devices that users would want first, and the tiles last.
func number(api *ze.API, drivers []*ze.DriverInfo) *inventory {
	var all []*adapter
	for _, info := range drivers {
		d := &driver{api: api, DriverInfo: info}
		for _, desc := range info.Devices {
			all = append(all, newAdapter(d, desc))
		}
	}
	slices.SortStableFunc(all, func(a, b *adapter) int { return a.rank() - b.rank() })
	roots := len(all)
	for i, root := range all[:roots] {
		for j, desc := range root.desc.Tiles {
			tile := newAdapter(root.driver, desc)
			tile.info.Model += fmt.Sprintf(" (tile %d of %s)", j, deviceName(i))
			root.tiles = append(root.tiles, deviceName(len(all)))
			all = append(all, tile)
		}
	}
	return &inventory{all, roots}
}
