// Package rules holds the tests that apply to the repository as a whole: which
// module may import which, and what public packages may expose.
package rules
