//go:build !js

package webgpu

import (
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/native"
)

func discover() ([]host.Adapter, error) { return native.Adapters() }
