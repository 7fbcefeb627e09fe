package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Heartbeat shows that a process is alive. Like a Lease, it has no status.
type Heartbeat struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HeartbeatSpec `json:"spec,omitempty"`
}

// HeartbeatSpec records the last beat.
type HeartbeatSpec struct {
	// Holder identifies the process.
	Holder string `json:"holder,omitempty"`
	// RenewTime is the time of its last beat.
	RenewTime *metav1.MicroTime `json:"renewTime,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HeartbeatList is a list of Heartbeats.
type HeartbeatList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Heartbeat `json:"items"`
}
