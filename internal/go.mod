module github.com/oxicuda-go/oxicuda/internal

go 1.26.0

require (
	github.com/ebitengine/purego v0.11.3
	github.com/stretchr/testify v1.12.1
	golang.org/x/sys v0.51.0
	pgregory.net/rapid v1.3.0
)
