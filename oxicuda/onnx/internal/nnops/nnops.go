// Package nnops registers the operators of neural networks: products, convolution, norms and attention.
//
// Whatever a file calls them, the layers that passes rewrite come down to a few kinds of node. The Info
// of each is a [Product], [Convolution], [Norm] or [Attention], whose Emit makes another like it.
package nnops
