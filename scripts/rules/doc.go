// Package rules holds the tests that apply to the repository as a whole: which
// module may import which, what public packages may expose, and that the manual's
// code, names and links are right.
package rules
