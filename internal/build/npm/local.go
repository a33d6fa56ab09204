package npm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// MaxArchive is the most bytes of a package's archive.
const MaxArchive = maxDownload

// CheckIdentity says what is wrong with a package's name or version, if anything.
func CheckIdentity(name, version string) error {
	if !validName(name) {
		return fmt.Errorf("%q is not a valid package name", name)
	}
	if !validVersion(version) {
		return fmt.Errorf("%q is not a version such as 1.0.0", version)
	}
	return nil
}

// NameOf returns the name in a spec such as name@range.
func NameOf(spec string) string {
	name, _ := splitName(strings.TrimSpace(spec))
	return name
}

// Identify reads an archive to its end, and returns the name and version of the package in it.
func Identify(archive []byte) (name, version string, err error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return "", "", err
	}
	content := io.LimitReader(unzipped, maxUnpacked)
	var id *struct{ Name, Version string }
	for reader := tar.NewReader(content); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", "", err
		}
		member, err := memberPath(header.Name)
		if err != nil {
			return "", "", err
		}
		if member == "package.json" {
			text, err := io.ReadAll(io.LimitReader(reader, 16<<20))
			if err == nil {
				err = json.Unmarshal(bytes.TrimPrefix(text, []byte(byteOrderMark)), &id)
			}
			if err != nil {
				return "", "", fmt.Errorf("its package.json cannot be read: %w", err)
			}
		}
	}
	// The checksum comes last.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return "", "", err
	}
	if id == nil {
		return "", "", errors.New("it has no package.json")
	}
	return id.Name, id.Version, CheckIdentity(id.Name, id.Version)
}

// localArchive returns the file of a request for an archive that lies in the user's own project.
func (r *Resolver) localArchive(req request) (string, bool) {
	relative, ok := strings.CutPrefix(req.text, "file:")
	file := filepath.Join(req.dir, relative)
	return file, ok && !r.registry.anonymous && filepath.IsLocal(relative) && strings.HasSuffix(relative, ".tgz") && exists(file)
}

func (s *selection) forArchive(req request, file string) (release, error) {
	archive, err := os.ReadFile(file)
	if err != nil {
		return release{}, err
	}
	sum := sha512.Sum512(archive)
	rel := release{Integrity: formatHash("sha512", sum[:]), file: file}
	if rel.Name, rel.Version, err = Identify(archive); err != nil {
		return release{}, fmt.Errorf("%s is damaged, or is not a package: %w", req.text, err)
	}
	s.made = append(s.made, choice{s.keyOf(req), req.text, rel})
	return rel, nil
}

func readLocal(_ context.Context, rel release, read func(io.Reader) error) error {
	file, err := os.Open(rel.file)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return read(file)
}

// AddArchive records an archive in package.json, given its path in the project with forward slashes, and unpacks it.
func (r *Resolver) AddArchive(ctx context.Context, name, file string) (Package, error) {
	if err := r.declare(name, "file:"+file); err != nil {
		return Package{}, fmt.Errorf("recording %s in package.json: %w", name, err)
	}
	return r.Resolve(ctx, filepath.Join(r.project.dir, "package.json"), name)
}
