//go:build !linux

package store

func (systemFiles) keepsInodes(filePath) bool { return true }
