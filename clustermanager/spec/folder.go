package spec

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is a path on the operator's machine, which Load makes absolute.
type Folder string

// read returns the chart's files, by their paths within it.
func (f Folder) read() (map[string][]byte, error) {
	root, err := expandHome(string(f))
	if err != nil {
		return nil, err
	}
	if _, err := readUpTo(filepath.Join(root, "Chart.yaml"), 1); err != nil {
		return nil, fmt.Errorf("%s is not a chart's folder: Chart.yaml: %w", quote(f), err)
	}
	files, room := map[string][]byte{}, int64(maxAsset)
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		if files[name], err = readUpTo(filepath.Join(root, name), room+1); err != nil {
			return fmt.Errorf("%s: %w", quote(name), err)
		}
		if room -= int64(len(files[name])); room < 0 {
			return fmt.Errorf("the chart is %w", errLargeAsset)
		}
		return nil
	})
	return files, err
}
