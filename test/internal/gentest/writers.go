package gentest

import (
	"path"
	"regexp"
	"strings"
)

var (
	writerConstructor = regexp.MustCompile(`(?ms)^func New(\w+)Writer\b.*?client\.(\w+)\((namespace)?\).*?Kind: +"[^"]+\.(\w+)"`)
	groupInterface    = regexp.MustCompile(`type (\w+)Interface interface \{\n\tRESTClient\(`)
)

// A writer is what a program needs to call a generated constructor, which, being
// generic, is out of reflection's reach.
type writer struct {
	Package, Name       string
	GroupGetter, Getter string
	Namespaced          bool
}

// writersOf finds the subject's writers among the files of a module.
func writersOf(subject Subject, modulePath string, files Files) []writer {
	root := subject.Clientset + "/typed"
	if subject.Wrapper != "" {
		root = subject.Wrapper
	}
	files = files.Under(strings.TrimPrefix(root, modulePath+"/"))
	groupGetters := map[string]string{}
	for name, content := range files {
		if match := groupInterface.FindStringSubmatch(content); match != nil {
			groupGetters[path.Dir(name)] = match[1]
		}
	}
	var writers []writer
	for _, name := range files.Names() {
		for _, match := range writerConstructor.FindAllStringSubmatch(files[name], -1) {
			writers = append(writers, writer{
				Package: modulePath + "/" + path.Dir(name), Name: match[1] + "Writer",
				// In a wrapper, the group starts the writer's name.
				GroupGetter: groupGetters[path.Dir(name)] + strings.TrimSuffix(match[1], match[4]),
				Getter:      match[2], Namespaced: match[3] != "",
			})
		}
	}
	return writers
}
