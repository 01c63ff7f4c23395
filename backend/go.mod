module github.com/oxicuda-go/oxicuda/backend

go 1.26.0

require (
	github.com/ebitengine/purego v0.11.3
	github.com/oxicuda-go/oxicuda/internal v0.1.0
	github.com/oxicuda-go/oxicuda/ptx v0.1.0
	github.com/stretchr/testify v1.12.1
	gonum.org/v1/gonum v0.18.0
)

require (
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
