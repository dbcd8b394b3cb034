package cli

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapStartupCode drops the program's code from this process's resident set,
// once. Initialising every package maps nearly all of it, and a gateway then
// runs for hours on a part, which the kernel maps again as it is used.
func unmapStartupCode() {
	here := reflect.ValueOf(unmapStartupCode).Pointer()
	mappings, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		var permissions, offset, device string
		var inode uint64
		_, err := fmt.Sscanf(line, "%x-%x %s %s %s %d", &start, &end, &permissions, &offset, &device, &inode)
		// Code with no file behind it, as a packer leaves, could not be read back.
		if err == nil && start <= here && here < end && inode != 0 {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			return
		}
	}
}
