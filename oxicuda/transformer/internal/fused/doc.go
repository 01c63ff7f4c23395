// Package fused has the kernels of a decoder's step that packages blas and dnn lack.
//
// [Embed], [Rotate] and [Gather] run on any device. The rest serve a step of a few tokens on
// an NVIDIA GPU, whose time goes on reading the weights: a [Product] streams one matrix, with
// the norm before it and whatever follows it, and [Attend] is attention to a short sequence.
//
// A model's sizes are compiled in, and a step's are arguments. Operands are packed, and are
// not checked: package model makes them all.
package fused
