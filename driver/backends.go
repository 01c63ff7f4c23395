package driver

import (
	_ "github.com/oxicuda-go/oxicuda/driver/internal/cuda" // registers "cuda"
	_ "github.com/oxicuda-go/oxicuda/internal/emu/device"  // registers "emu"
)
