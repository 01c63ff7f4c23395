//go:build js

package webgpu

import (
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/browser"
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
)

func discover() ([]host.Adapter, error) { return browser.Adapters() }
