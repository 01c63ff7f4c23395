module github.com/oxicuda-go/oxicuda/scripts

go 1.26.0

require github.com/stretchr/testify v1.12.1

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

require (
	github.com/oxicuda-go/oxicuda/internal v0.1.0
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f
	golang.org/x/mod v0.44.0
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/tools v0.54.0
)
