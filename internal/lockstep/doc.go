// Package lockstep keeps the modules at one version. Nothing imports it.
//
// This module changes freely, so a sibling that uses it works only with the
// release it shipped beside. Requirements point from the siblings to here, which
// would let a user upgrade one of them, and this module with it, and strand the
// rest. The imports under the build tag lockstep make this module require those
// siblings in turn, so that they all move together.
package lockstep
