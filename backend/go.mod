module github.com/oxicuda-go/oxicuda/backend

go 1.26.0

require (
	github.com/oxicuda-go/oxicuda/internal v0.1.0
	github.com/oxicuda-go/oxicuda/ptx v0.1.0
	github.com/stretchr/testify v1.12.1
)
