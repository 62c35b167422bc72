// Package bench measures the damper binary. docs/performance.md has the commands and the results.
package bench
