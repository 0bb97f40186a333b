package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestServeAnswersOnlyForItsOwnNames(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stdout := io.Pipe()
	status := make(chan int)
	go func() {
		args := []string{"serve", "../../../../testdata/weather.zarr", "--listen", "127.0.0.1:0", "--host", "proxy.example"}
		code := run(ctx, args, nil, stdout, t.Output())
		stdout.Close()
		status <- code
	}()
	url, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatalf("it ended with %d", <-status)
	}
	for host, want := range map[string]int{"": 200, "localhost:9": 200, "[::1]:9": 200, "Proxy.example": 200, "other.example:9": 421} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(url)+"zarr.json", nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = host
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer.Body.Close()
		if answer.StatusCode != want {
			t.Errorf("%q: got %d", host, answer.StatusCode)
		}
	}
	stop()
	if code := <-status; code != exitDone {
		t.Errorf("it ended with %d", code)
	}
}
