// Package e2e runs the damper binary as a daemon against the lab's real OpenStack.
package e2e
