// Package fuse has the passes that make a planned model faster.
package fuse

import "github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"

// Passes are run in turn on each program. Users and Result are brought up to date before each.
var Passes []op.Pass
