//go:build e2e

package dshhost

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dsh-mcp/internal/testkit"
)

// Step is one request to the model. The host waits until the test answers it.
type Step struct {
	Body   string
	System string // the system prompt
	Result string // of the latest tool call
	Tools  []Tool

	host  *Host
	reply chan string
}

// Tool is one tool as the model is given it.
type Tool struct {
	Name string
	Raw  string
}

// Names returns the names of the tools that start with prefix, sorted.
func (s *Step) Names(prefix string) []string {
	var names []string
	for _, tool := range s.Tools {
		if strings.HasPrefix(tool.Name, prefix) {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Begin answers with a tool call, and does not wait for what follows.
func (s *Step) Begin(tool, arguments string) {
	s.host.calls++
	call := map[string]any{
		"index": 0, "id": fmt.Sprint("call_", s.host.calls), "type": "function",
		"function": map[string]string{"name": tool, "arguments": arguments},
	}
	s.reply <- completion(testkit.JSON(s.host.t, map[string]any{"tool_calls": []any{call}}), "tool_calls")
}

// Call answers with a tool call and returns the next request.
func (s *Step) Call(tool, arguments string) *Step {
	s.host.t.Helper()
	s.Begin(tool, arguments)
	return s.host.Next()
}

// Finish ends the turn.
func (s *Step) Finish() { s.reply <- finalAnswer }

var finalAnswer = completion(`{"content":"finished"}`, "stop")

func completion(delta, reason string) string {
	const chunk = `data: {"choices":[{"index":0,"delta":%s,"finish_reason":%s}]}` + "\n\n"
	return fmt.Sprintf(chunk, delta, "null") + fmt.Sprintf(chunk, "{}", `"`+reason+`"`) + "data: [DONE]\n\n"
}

// serveModel hands each chat request to the test.
func (h *Host) serveModel(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a part of it fails to parse
	step, err := parseStep(body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if len(step.Tools) == 0 { // the host wants a title for the session
		fmt.Fprint(w, finalAnswer)
		return
	}
	step.host = h
	h.steps <- step
	select {
	case reply := <-step.reply:
		fmt.Fprint(w, reply)
	case <-r.Context().Done():
	}
}

func parseStep(body []byte) (*Step, error) {
	var request struct {
		Messages []struct {
			Role    string `json:"role"`
			Content any    `json:"content"`
		} `json:"messages"`
		Tools []jsontext.Value `json:"tools"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	step := &Step{Body: string(body), reply: make(chan string, 1)}
	for _, message := range request.Messages {
		switch text, _ := message.Content.(string); message.Role {
		case "system":
			step.System = text
		case "tool":
			step.Result = text
		}
	}
	for _, raw := range request.Tools {
		var tool struct {
			Function struct {
				Name string `json:"name"`
			} `json:"function"`
		}
		if err := json.Unmarshal(raw, &tool); err != nil {
			return nil, err
		}
		step.Tools = append(step.Tools, Tool{tool.Function.Name, string(raw)})
	}
	return step, nil
}
