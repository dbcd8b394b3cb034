package diag

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// BudgetVariable holds "TOOLS" or "TOOLS,BYTES".
const BudgetVariable = "DSH_MCP_TOOL_BUDGET_WARN"

// Budget is how much one server may list before we warn. Nothing is ever trimmed.
type Budget struct{ Tools, Bytes int }

// OverBudget is a connector that lists more than the budget.
type OverBudget struct {
	Name  string `json:"name"`
	Tools int    `json:"tools"`
	Bytes int    `json:"bytes"`
}

// BudgetFromEnvironment gives each part that is not a positive number its default.
func BudgetFromEnvironment() Budget {
	part := func(text string, fallback int) int {
		if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && n > 0 {
			return n
		}
		return fallback
	}
	tools, bytes, _ := strings.Cut(os.Getenv(BudgetVariable), ",")
	return Budget{part(tools, 200), part(bytes, 256<<10)}
}

// Warning is empty for a list that is within the budget.
func (b Budget) Warning(tools, bytes int) string {
	if tools <= b.Tools && bytes <= b.Bytes {
		return ""
	}
	return fmt.Sprintf("it lists %d tools in %d bytes, past the tool budget of %d tools or %d bytes; filter its tools, or give it mode: lazy", tools, bytes, b.Tools, b.Bytes)
}
