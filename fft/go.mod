module github.com/oxicuda-go/oxicuda/fft

go 1.26.0

require (
	github.com/oxicuda-go/oxicuda/autotune v0.1.0
	github.com/oxicuda-go/oxicuda/driver v0.1.0
	github.com/oxicuda-go/oxicuda/launch v0.1.0
	github.com/oxicuda-go/oxicuda/memory v0.1.0
	github.com/oxicuda-go/oxicuda/ptx v0.1.0
	github.com/stretchr/testify v1.12.1
	gonum.org/v1/gonum v0.18.0
)

require github.com/gofrs/flock v0.13.2 // indirect

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/oxicuda-go/oxicuda/backend v0.1.0 // indirect
	github.com/oxicuda-go/oxicuda/internal v0.1.0
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
