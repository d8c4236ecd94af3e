//go:build !linux

package main

import "context"

func withOwnMounts(context.Context) (bool, error) { return false, errNoDisk }

func mountDisk(string) (*disk, error) { return nil, errNoDisk }

func (d *disk) unmount() error { return nil }
