package tree

import "fmt"

// Limits on one revision, which is held in memory.
const (
	maxEntries   = 200_000
	maxTotalSize = 512 << 20
)

// ErrOverBudget means that a revision is too large to hold.
var ErrOverBudget = fmt.Errorf("the repository is over the limit of %d files and folders, or of %d MiB in files that are small enough to read",
	maxEntries, maxTotalSize>>20)

// Budget counts what a revision holds. Its zero value is ready to use.
type Budget struct{ entries, size int64 }

// Spend counts one entry, of which size bytes will be read.
func (b *Budget) Spend(size int64) error {
	b.entries, b.size = b.entries+1, b.size+size
	if b.entries > maxEntries || b.size > maxTotalSize {
		return ErrOverBudget
	}
	return nil
}
