//go:build nodynlib

package dynlib

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOpenNamesTheTag(t *testing.T) {
	_, err := Open("libc.so.6")
	assert.ErrorContains(t, err, "nodynlib")
}
