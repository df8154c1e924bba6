// Package e2e holds the scenarios that drive the built hk against real nodes.
//
// They run inside the lab, one cluster at a time. Those with the build tag lab
// are part of make test, and those that also need full of make e2e-full. With
// HK_E2E_KEEP set, a failed scenario leaves its machines for a look.
package e2e
