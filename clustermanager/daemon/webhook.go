package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const webhookTries = 4

// CheckWebhook says why the text cannot be a webhook, without repeating it.
func CheckWebhook(text string) error {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the webhook is not an http:// or https:// URL")
	}
	return nil
}

// post sends each event to the webhook, in order.
func (d *Daemon) post(ctx context.Context, stream <-chan Event) {
	for e := range stream {
		// Slack, Mattermost and their like show the text.
		body, _ := json.Marshal(struct {
			Event
			Text string `json:"text"`
		}{e, fmt.Sprintf("%s, %s: %s", e.Cluster, e.Kind, e.Message)})
		var failure error
		_ = wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: time.Second, Factor: 4, Steps: webhookTries}, func(ctx context.Context) (bool, error) {
			again, err := send(ctx, d.Webhook, body)
			failure = err
			return err == nil || !again, nil
		})
		if failure != nil && ctx.Err() == nil {
			d.Log.Error("the webhook missed an event", "cluster", e.Cluster, "error", failure)
		}
	}
}

func send(ctx context.Context, to string, body []byte) (again bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to, bytes.NewReader(body))
	if err != nil {
		return false, CheckWebhook(to)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		// The outer error has the URL, which is often the webhook's only secret.
		return true, errors.Unwrap(err)
	}
	if _ = response.Body.Close(); response.StatusCode/100 == 2 {
		return false, nil
	}
	return response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests, fmt.Errorf("it answered %s", response.Status)
}
