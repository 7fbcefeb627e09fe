// +k8s:deepcopy-gen=package
// +groupName=network.example.com

// Package v1 is the API of address pools.
package v1
