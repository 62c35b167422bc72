// Package browser tests the web page in Chromium, against the binary and the sandbox.
// The tests have the build tag lab, and need chromium on PATH.
package browser
