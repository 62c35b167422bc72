package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/guest"
	"github.com/damperhq/damper/internal/state"
	"github.com/damperhq/damper/internal/value"
)

const pretendedRun = `{
	"deploy_status_code": 0,
	"deploy_stdout": "The sandbox runs no guests, so the demo wrote this output.\nUnpacking prometheus ...\nSetting up prometheus ...\n",
	"deploy_stderr": "+ apt-get install -y prometheus\n+ systemctl enable --now prometheus\n"
}`

// answerDeployment stands in for the agent of the monitoring server, and reports whether it had a job yet.
func (e *estate) answerDeployment(ctx context.Context, hub *guest.Hub) (bool, error) {
	records, err := e.store.Records(ctx, "monitoring")
	i := slices.IndexFunc(records, func(r *state.Record) bool { return r.Address == "server" && r.Phase == state.Settled })
	if i < 0 {
		return false, err
	}
	config, err := hub.AgentConfig(ctx, records[i].Instance())
	if err != nil {
		return false, err
	}
	document, err := exchange(ctx, http.MethodGet, config.Get("request").Get("metadata_url"), "")
	for _, job := range document.Get("deployments").Items() {
		for _, input := range job.Get("inputs").Items() {
			if input.Get("name").Text() == "deploy_signal_id" {
				_, err := exchange(ctx, http.MethodPost, input.Get("value"), pretendedRun)
				return true, err
			}
		}
	}
	return false, err
}

func exchange(ctx context.Context, method string, url value.Value, body string) (answer value.Value, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url.Reveal().Text(), strings.NewReader(body))
	if err != nil {
		return answer, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("the demo's guest was answered %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}
