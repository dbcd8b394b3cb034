// Package e2e tests the built programs from outside. Files with the build tag
// e2e also need what "make test-deps" installs.
package e2e

import (
	"testing"

	"dsh-mcp/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
