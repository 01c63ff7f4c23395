//go:build js

// Package browser is the WebGPU host for a browser's navigator.gpu.
//
// A browser answers through promises, which settle only while every goroutine
// is blocked. Goroutines change only where they block, so the calls between
// pushing an error scope and popping it are never mixed with another's.
package browser

import (
	"cmp"
	"strings"
	"syscall/js"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Adapters returns the one adapter that the browser offers.
func Adapters() ([]host.Adapter, error) {
	a, err := requestAdapter()
	if err != nil {
		return nil, err
	}
	return []host.Adapter{adapter{describe(a)}}, nil
}

func requestAdapter() (js.Value, error) {
	unavailable := func(why, cure string) (js.Value, error) {
		return js.Value{}, &hal.UnavailableError{Tried: []string{"navigator.gpu (" + why + ")"}, Cure: cure}
	}
	navigator := js.Global().Get("navigator")
	if !navigator.Truthy() || !navigator.Get("gpu").Truthy() {
		return unavailable("it is not defined", "use a browser that has WebGPU, and serve the page over HTTPS or from localhost")
	}
	const cure = "turn on WebGPU and hardware acceleration in the browser's settings"
	a, err := await(navigator.Get("gpu").Call("requestAdapter", object{"powerPreference": "high-performance"}))
	switch {
	case err != nil:
		return unavailable(err.Error(), cure)
	case !a.Truthy():
		return unavailable("it offers no adapter", cure)
	}
	return a, nil
}

type adapter struct{ info host.Info }

func (a adapter) Info() host.Info { return a.info }

func describe(a js.Value) host.Info {
	about := a.Get("info")
	if !about.Truthy() {
		about = js.ValueOf(object{})
	}
	text := func(name string) string {
		if v := about.Get(name); v.Truthy() {
			return v.String()
		}
		return ""
	}
	has := func(feature string) bool { return a.Get("features").Call("has", feature).Bool() }
	limit := func(name string) int { return a.Get("limits").Get(name).Int() }

	info := host.Info{
		// Browsers say as little as they like, to make visitors harder to tell apart.
		Model:      cmp.Or(text("description"), strings.TrimSpace(text("vendor")+" "+text("architecture")), "unnamed GPU"),
		Driver:     js.Global().Get("navigator").Get("userAgent").String(),
		Software:   about.Get("isFallbackAdapter").Truthy() || a.Get("isFallbackAdapter").Truthy() || text("architecture") == "swiftshader",
		Timestamps: has("timestamp-query"),
		Limits: host.Limits{
			BufferSize:     int64(limit("maxBufferSize")),
			BindingSize:    int64(limit("maxStorageBufferBindingSize")),
			StorageBuffers: limit("maxStorageBuffersPerShaderStage"),
			SharedBytes:    limit("maxComputeWorkgroupStorageSize"),
			Threads:        limit("maxComputeInvocationsPerWorkgroup"),
			Block:          [3]int{limit("maxComputeWorkgroupSizeX"), limit("maxComputeWorkgroupSizeY"), limit("maxComputeWorkgroupSizeZ")},
			Grid:           limit("maxComputeWorkgroupsPerDimension"),
		},
	}
	if size := about.Get("subgroupMinSize"); has("subgroups") && size.Truthy() && size.Equal(about.Get("subgroupMaxSize")) {
		info.SubgroupSize = size.Int()
	}
	return info
}

// Open asks for the adapter again, because each can make only one device.
func (a adapter) Open() (host.Device, error) {
	fresh, err := requestAdapter()
	if err != nil {
		return nil, err
	}
	var features list
	if a.info.Timestamps {
		features = append(features, "timestamp-query")
	}
	if a.info.SubgroupSize > 0 {
		features = append(features, "subgroups")
	}
	l := a.info.Limits
	gpu, err := await(fresh.Call("requestDevice", object{
		"requiredFeatures": features,
		"requiredLimits": object{
			"maxBufferSize":                     l.BufferSize,
			"maxStorageBufferBindingSize":       l.BindingSize,
			"maxStorageBuffersPerShaderStage":   l.StorageBuffers,
			"maxComputeWorkgroupStorageSize":    l.SharedBytes,
			"maxComputeInvocationsPerWorkgroup": l.Threads,
			"maxComputeWorkgroupSizeX":          l.Block[0],
			"maxComputeWorkgroupSizeY":          l.Block[1],
			"maxComputeWorkgroupSizeZ":          l.Block[2],
			"maxComputeWorkgroupsPerDimension":  l.Grid,
		},
	}))
	if err != nil {
		return nil, host.Refused(hal.ErrNoDevice, "to open the device", err.Error())
	}
	return newDevice(gpu, a.info.Timestamps)
}
