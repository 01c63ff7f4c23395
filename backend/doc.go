// Package backend holds what the back ends for other vendors' devices have in common.
package backend
