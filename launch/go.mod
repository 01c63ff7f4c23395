module github.com/oxicuda-go/oxicuda/launch

go 1.26.0

require (
	github.com/oxicuda-go/oxicuda/driver v0.1.0
	github.com/oxicuda-go/oxicuda/internal v0.1.0
	github.com/oxicuda-go/oxicuda/memory v0.1.0
	github.com/oxicuda-go/oxicuda/ptx v0.1.0
	github.com/stretchr/testify v1.12.1
)
