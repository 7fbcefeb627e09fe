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
  - delete
  - get
  - list
  - patch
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
  verbs:
  - update
- apiGroups:
  - example.com
  resources:
  - widgets/status
  verbs:
  - patch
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
  - patch
  - update
