// Package contract tests level 2 through package blas. Beside level2's own tests, these
// would have the go tool compile the rest of blas a second time.
package contract
