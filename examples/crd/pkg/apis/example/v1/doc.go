// +k8s:deepcopy-gen=package
// +groupName=example.com

// Package v1 is the API of widgets and what they refer to.
package v1
