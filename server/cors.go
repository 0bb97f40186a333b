package server

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// cleanOrigins spells origins as browsers send them.
func cleanOrigins(given []string) (origins []string, err error) {
	for _, text := range given {
		origin := strings.ToLower(strings.TrimSuffix(text, "/"))
		u, err := url.Parse(origin)
		if origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*")) {
			return nil, fmt.Errorf("%w: %q is no origin, such as https://viewer.example or http://localhost:3000", fs.ErrInvalid, text)
		}
		for scheme, port := range map[string]string{"http:": ":80", "https:": ":443"} {
			if strings.HasPrefix(origin, scheme) {
				origin = strings.TrimSuffix(origin, port)
			}
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

// allowOrigin sets the headers that let the page behind a request read its answer, if that page may.
// It reports whether the request only asks for them.
func (h *handler) allowOrigin(header http.Header, r *http.Request) (isPreflight bool) {
	if h.origins == nil {
		return false
	}
	header.Add("Vary", "Origin")
	origin := r.Header.Get("Origin")
	if slices.Contains(h.origins, "*") {
		origin = "*"
	}
	if !slices.Contains(h.origins, origin) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	if r.Method != http.MethodOptions {
		header.Set("Access-Control-Expose-Headers", "Accept-Ranges, Content-Range, ETag")
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, HEAD")
	header.Set("Access-Control-Allow-Headers", "Range, If-Match, If-None-Match, If-Range")
	header.Set("Access-Control-Allow-Private-Network", "true") // Chrome asks for it before a public page may reach loopback
	header.Set("Access-Control-Max-Age", "600")
	return true
}
