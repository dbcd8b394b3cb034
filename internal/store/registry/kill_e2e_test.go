//go:build e2e

package registry_test

import "testing"

func TestAThousandKilledWriters(t *testing.T) { killWriters(t, 1000) }
