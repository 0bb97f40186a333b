package azurestore

import (
	"testing"

	"github.com/gozarr/zarr/store/internal/objectstore"
)

func TestAccountNamedByTheLocation(t *testing.T) {
	const connection = "AccountName=one;AccountKey=a2V5"
	for _, name := range []string{"ACCOUNT_NAME", "ACCOUNT_KEY", "SERVICE_ENDPOINT", "SAS_TOKEN"} {
		t.Setenv("AZURE_STORAGE_"+name, "")
	}
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
	t.Setenv("AZURE_STORAGE_ACCOUNT", "two")
	t.Setenv("AZURE_STORAGE_KEY", "key")
	for host, want := range map[string]account{
		"":                               {connection: connection},
		"one.dfs.core.windows.net":       {connection: connection},
		"two":                            {name: "two", key: "key", endpoint: "https://two.blob.core.windows.net"},
		"six.dfs.core.chinacloudapi.cn":  {name: "six", endpoint: "https://six.blob.core.chinacloudapi.cn"},
		"two.dfs.core.windows.net.other": {},
	} {
		got, err := findAccount(host, new(objectstore.Settings))
		if got != want || (err != nil) != (want == account{}) {
			t.Errorf("%q: got %+v and error %v, want %+v", host, got, err, want)
		}
	}
}
