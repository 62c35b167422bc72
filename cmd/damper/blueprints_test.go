package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/damperhq/damper/policy"
)

// expectedOfCorpus matches what is not supported, what never runs, and the scripts and templates that the corpus lacks.
var expectedOfCorpus = regexp.MustCompile(`is not supported|never runs|file \S+\.(sh|py|xml) does not exist`)

func TestPublicBlueprintsAreRead(t *testing.T) {
	shared := os.Getenv("DAMPER_SHARED")
	if shared == "" {
		t.Skip("DAMPER_SHARED is not set")
	}
	output, _ := exec.CommandContext(t.Context(), "damper", "check", "--format", "json", // missing scripts make it fail
		filepath.Join(shared, "corpus/blueprints"), filepath.Join(shared, "reference/libvirt-cluster")).Output()
	var result struct{ Findings []policy.Finding }
	if err := json.Unmarshal(output, &result); err != nil || len(result.Findings) == 0 {
		t.Fatalf("%v in %s", err, output)
	}
	for _, finding := range result.Findings {
		isFault := finding.Rule == "invalid-template" || finding.Rule == "unsupported"
		if isFault && (!expectedOfCorpus.MatchString(finding.Message) || finding.Line == 0) {
			t.Errorf("%s:%d: %s", finding.File, finding.Line, finding.Message)
		}
	}
}
