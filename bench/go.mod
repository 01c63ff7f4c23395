module github.com/oxicuda-go/oxicuda/bench

go 1.26.0

require (
	github.com/oxicuda-go/oxicuda/autotune v0.1.0
	github.com/oxicuda-go/oxicuda/blas v0.1.0
	github.com/oxicuda-go/oxicuda/driver v0.1.0
	github.com/oxicuda-go/oxicuda/internal v0.1.0
	github.com/oxicuda-go/oxicuda/launch v0.1.0
	github.com/oxicuda-go/oxicuda/memory v0.1.0
	github.com/oxicuda-go/oxicuda/oxicuda v0.1.0
	github.com/oxicuda-go/oxicuda/ptx v0.1.0
	github.com/stretchr/testify v1.12.1
)
