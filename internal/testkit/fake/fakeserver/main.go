// Command fakeserver runs a scripted server: fakeserver DIR [DEPTH].
package main

import (
	"os"
	"strconv"

	"dsh-mcp/internal/testkit/fake"
)

func main() {
	depth := 0
	if len(os.Args) > 2 {
		depth, _ = strconv.Atoi(os.Args[2])
	}
	fake.Run(os.Args[1], depth)
}
