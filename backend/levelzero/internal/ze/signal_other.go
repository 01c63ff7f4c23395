//go:build !linux || !amd64

package ze

func mendFaultHandler() {}
