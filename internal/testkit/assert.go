package testkit

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// Patience bounds every wait. It turns a hang into a failure, and is too long to
// say anything about speed.
const Patience = 60 * time.Second

// Eventually polls until happened returns true. what completes "waiting for".
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(5*time.Millisecond + time.Since(began)/20) {
		if time.Since(began) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test unless text holds every one of parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %.300q in:\n%.4000s", part, text)
		}
	}
}

// Lacks fails the test if text holds any of parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unwanted %.300q in:\n%.4000s", part, text)
		}
	}
}

// Decode reads JSON into a T, whose fields match names in any letter case.
func Decode[T any, Text ~string | ~[]byte](t testing.TB, text Text) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatalf("%v in:\n%.4000s", err, string(text))
	}
	return value
}

// JSON encodes a value, with map keys sorted.
func JSON(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value, json.Deterministic(true))
	Check(t, err)
	return string(text)
}
