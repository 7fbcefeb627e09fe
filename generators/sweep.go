package generators

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/tree"
)

// sweep removes our files from the packages that a clientset no longer uses.
func (r *run) sweep(cs *clientset.Clientset, live map[string]bool) error {
	root := filepath.Join(cs.Location.Dir, clientset.TypedDir)
	r.result.roots = append(r.result.roots, root)
	return filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return problem.In(dir, "cannot be read: %w; check its permissions", problem.Cause(err))
		case !entry.IsDir() || live[dir]:
			return nil
		case entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "_"):
			return fs.SkipDir // As the go command does.
		}
		ours, err := tree.Ours(dir)
		if err != nil || len(ours) == 0 {
			return err
		}
		r.plan.Prune(ours...)
		// client-gen's files may still be there, and must compile without ours.
		pkg, err := cs.Load(path.Join(cs.Location.ImportPath, filepath.ToSlash(strings.TrimPrefix(dir, cs.Location.Dir))), dir)
		if err != nil {
			return err
		}
		r.warnOfLostEmbeds(pkg, nil)
		return r.planPlaceholders(pkg, hookedKinds(pkg))
	})
}

// checkFragments refuses the remains of files that this run does not write
// again: they break the build, but without a header they are not ours to remove.
func (r *run) checkFragments() error {
	var errs []error
	for _, path := range r.fragments {
		if !r.plan.Wants(path) {
			errs = append(errs, problem.In(path, "has only comments, and lacks retry-gen's header; complete it, or delete it if it is damaged output"))
		}
	}
	return errors.Join(errs...)
}
