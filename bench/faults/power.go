package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// copyAttempts bounds the tries to copy an image while the kernel writes nothing to it.
const copyAttempts = 10

// storeDiskBytes has room for the parts that ClickHouse keeps for some minutes after it has merged them.
const storeDiskBytes = 4 << 30

// mountImage mounts a new ext4 file system, whose image holds only what has been synced or written back.
func mountImage(dir string, bytes int64) (*disk, error) {
	d := &disk{dir: dir, image: dir + ".img"}
	err := execute("mkfs.ext4", "-q", "-m", "0", "-b", "4096", "-E", "lazy_itable_init=0", d.image, fmt.Sprint(bytes>>10, "k"))
	if err == nil {
		err = d.mount()
	}
	if err != nil {
		return nil, errors.Join(errNoImage, err)
	}
	return d, nil
}

// mount turns off what ext4 does for programs that forget to sync: timed commits, and a flush on rename.
func (d *disk) mount() error {
	return execute("mount", "-o", "loop,commit=600,noauto_da_alloc", d.image, d.dir)
}

// sync makes the suite's own files, such as a server's settings, outlast a power cut.
func (d *disk) sync() error { return execute("sync", "--file-system", d.dir) }

// losePower drops all that the page cache holds for the disk, by mounting a copy of its image.
// The processes that use the disk must have been killed.
func (d *disk) losePower() error {
	copied := d.image + ".copy"
	unsynced, err := d.copyImage(copied)
	if err != nil {
		return err
	}
	if err := d.unmount(); err != nil {
		return err
	}
	if err := os.Rename(copied, d.image); err != nil {
		return err
	}
	if err := d.mount(); err != nil {
		return err
	}
	if _, err := os.Stat(unsynced); err == nil {
		return fmt.Errorf("the power cut did not lose %s", unsynced)
	}
	return nil
}

// copyImage copies the image as of one moment, and makes a file that the copy must lack. It tries again
// if the kernel wrote meanwhile, since a mix of two moments is damage that no power cut does.
func (d *disk) copyImage(to string) (unsynced string, err error) {
	for range copyAttempts {
		before, err := os.Stat(d.image)
		if err != nil {
			return "", err
		}
		unsynced = filepath.Join(d.dir, "unsynced-"+rand.Text())
		if err := os.WriteFile(unsynced, nil, 0o600); err != nil {
			return "", err
		}
		if err := execute("cp", "--sparse=always", d.image, to); err != nil {
			return "", err
		}
		after, err := os.Stat(d.image)
		if err != nil {
			return "", err
		}
		if after.ModTime().Equal(before.ModTime()) {
			return unsynced, nil
		}
	}
	return "", fmt.Errorf("%s keeps changing", d.image)
}

func execute(program string, args ...string) error {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s %v: %w: %s", program, args, err, output)
	}
	return nil
}
