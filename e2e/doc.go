// Package e2e holds the scenarios that drive the built hk against real nodes.
//
// They run inside the lab, one cluster at a time. They have the build tag lab.
// make test runs a few, and make e2e-full all. With HK_E2E_KEEP set, a failed
// scenario leaves its machines for a look.
package e2e
