---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups:
  - example.com
  resources:
  - heartbeats
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - example.com
  resources:
  - widgets
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - example.com
  resources:
  - widgets/finalizers
  - widgets/status
  verbs:
  - update
- apiGroups:
  - network.example.com
  resources:
  - addresspools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - network.example.com
  resources:
  - addresspools/status
  verbs:
  - update
