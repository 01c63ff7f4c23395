package host_test

import (
	"testing"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/backendtest"
	"github.com/oxicuda-go/oxicuda/backend/host"
)

func TestConformance(t *testing.T) {
	backendtest.Run(t, func() (backend.Backend, error) { return host.New(), nil }, backendtest.Config{})
}
