// Package ops registers ONNX's general operators: elementwise, shapes, indexing and reductions.
package ops
