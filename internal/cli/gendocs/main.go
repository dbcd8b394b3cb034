// Command gendocs writes the manual's page about the commands to the file named.
package main

import (
	"log"
	"os"

	"dsh-mcp/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gendocs FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(cli.Reference()), 0o644); err != nil {
		log.Fatal(err)
	}
}
