// Package nnops registers the operators of neural networks: products, convolution, norms and attention.
package nnops
