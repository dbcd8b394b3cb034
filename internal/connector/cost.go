package connector

// ContextBytes is what listing the tools costs in a model's context.
func ContextBytes(tools []Tool) (bytes int) {
	for i := range tools {
		bytes += tools[i].Size
	}
	return bytes
}
