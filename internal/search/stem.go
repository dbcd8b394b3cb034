package search

import "bytes"

// stem strips English inflection from a lower-case word, in place. It leaves
// derivation to the vocabulary: Porter's rules would merge "general" with
// "generate" and "terminal" with "terminate", and stemming every word with
// them would take longer than the rest of building the index.
func stem(word []byte) []byte {
	if len(word) < 3 {
		return word
	}
	switch string(word) {
	case "news", "its", "this", "has", "was", "does", "dns", "aws", "https", "note", "one", "use", "plane", "theme", "here", "embed":
		return word
	case "notes", "noted", "uses", "themes", "planes":
		return word[:len(word)-1]
	case "used", "using":
		return append(word[:2], 'e')
	case "setting", "settings":
		return word[:len("setting")]
	}
	word = trimTense(trimPlural(word))
	switch last := len(word) - 1; {
	case last >= 3 && word[last] == 'e':
		return word[:last]
	case last >= 2 && word[last] == 'y' && !isVowel(word[last-1]):
		word[last] = 'i'
	case last >= 5 && hasSuffix(word, "ll"):
		return word[:last]
	}
	return word
}

func trimPlural(word []byte) []byte {
	last := len(word) - 1
	if word[last] != 's' || word[last-1] == 's' || last > 3 && (hasSuffix(word, "tus") || hasSuffix(word, "sis")) {
		return word
	}
	return word[:last]
}

func trimTense(word []byte) []byte {
	var root []byte
	switch {
	case hasSuffix(word, "ing"):
		root = word[:len(word)-3]
	case hasSuffix(word, "ed") && !hasSuffix(word, "eed"):
		root = word[:len(word)-2]
	}
	if len(root) < 3 || !bytes.ContainsAny(root, "aeiouy") {
		return word
	}
	if last := len(root) - 1; last > 2 && root[last] == root[last-1] && bytes.IndexByte([]byte("bdgmnprt"), root[last]) >= 0 {
		return root[:last]
	}
	return root
}

func hasSuffix(word []byte, suffix string) bool {
	return len(word) >= len(suffix) && string(word[len(word)-len(suffix):]) == suffix
}

func isVowel(c byte) bool { return c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' }
