# The fields are those of the type kind in main_test.go.
- resource: configmaps
  object: {apiVersion: v1, kind: ConfigMap, data: {key: a}}
  spec: {path: [data, key], values: [a, b]}
- resource: secrets
  object: {apiVersion: v1, kind: Secret, data: {key: YQ==}}
  spec: {path: [data, key], values: [YQ==, Yg==]}
- resource: serviceaccounts
  object: {apiVersion: v1, kind: ServiceAccount, automountServiceAccountToken: false}
  spec: {path: [automountServiceAccountToken], values: [false, true]}
- resource: pods
  title: OnANode
  object:
    apiVersion: v1
    kind: Pod
    spec: {nodeName: node, terminationGracePeriodSeconds: 600, containers: &containers [{name: c, image: a}]}
  status: {path: [status, message], values: [a, b]}
- resource: pods
  title: ThatFinishes
  object: {apiVersion: v1, kind: Pod, spec: {nodeName: node, terminationGracePeriodSeconds: 600, containers: *containers}}
  status: {path: [status, phase], values: [Running, Failed]}
- resource: pods
  title: Unscheduled
  object: {apiVersion: v1, kind: Pod, spec: {containers: *containers}}
  status: {path: [status, message], values: [a, b]}
- resource: podtemplates
  object:
    apiVersion: v1
    kind: PodTemplate
    template: &template {metadata: {labels: {app: a}}, spec: {containers: *containers}}
  spec: {path: [template, spec, hostname], values: [a, b]}
- resource: replicationcontrollers
  scalable: true
  object: {apiVersion: v1, kind: ReplicationController, spec: {replicas: 1, selector: {app: a}, template: *template}}
  spec: &replicas {path: [spec, replicas], values: [1, 2]}
  status: &statusReplicas {path: [status, replicas], values: [1, 2]}
- resource: services
  object: {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: a.example.com}}
  spec: {path: [spec, externalName], values: [a.example.com, b.example.com]}
  status: &conditions
    path: [status, conditions]
    values:
    - [{type: Ready, status: "False", reason: A, message: a, lastTransitionTime: "2020-01-01T00:00:00Z"}]
    - [{type: Ready, status: "True", reason: B, message: b, lastTransitionTime: "2020-01-01T00:00:00Z"}]
- resource: endpoints
  object: {apiVersion: v1, kind: Endpoints}
- resource: limitranges
  object: {apiVersion: v1, kind: LimitRange}
- resource: resourcequotas
  object: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: "1"}}}
  spec: {path: [spec, hard, pods], values: ["1", "2"]}
  status: {path: [status, used, pods], values: ["1", "2"]}
- resource: nodes
  clusterScoped: true
  object: {apiVersion: v1, kind: Node}
  spec: {path: [spec, unschedulable], values: [false, true]}
  status: {path: [status, nodeInfo, machineID], values: [a, b]}
- resource: deployments
  scalable: true
  object: {apiVersion: apps/v1, kind: Deployment, spec: &workload {replicas: 1, selector: &selector {matchLabels: {app: a}}, template: *template}}
  spec: *replicas
  status: *statusReplicas
- resource: replicasets
  scalable: true
  object: {apiVersion: apps/v1, kind: ReplicaSet, spec: *workload}
  spec: *replicas
  status: *statusReplicas
- resource: statefulsets
  scalable: true
  object: {apiVersion: apps/v1, kind: StatefulSet, spec: *workload}
  spec: *replicas
  status: *statusReplicas
- resource: daemonsets
  object: {apiVersion: apps/v1, kind: DaemonSet, spec: {minReadySeconds: 1, selector: *selector, template: *template}}
  spec: {path: [spec, minReadySeconds], values: [1, 2]}
  status: {path: [status, numberReady], values: [1, 2]}
- resource: controllerrevisions
  object: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: b}}
  spec: {path: [revision], values: [1, 2]}
- resource: jobs
  object:
    apiVersion: batch/v1
    kind: Job
    spec: &job
      parallelism: 1
      completions: 5
      manualSelector: true
      selector: *selector
      template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: *containers}}
  spec: {path: [spec, parallelism], values: [1, 2]}
  status: {path: [status, active], values: [1, 2]}
- resource: cronjobs
  object:
    apiVersion: batch/v1
    kind: CronJob
    spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: *containers}}}}}
  spec: {path: [spec, schedule], values: ["@daily", "@hourly"]}
  status: {path: [status, lastScheduleTime], values: ["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"]}
- resource: horizontalpodautoscalers
  object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
  spec: {path: [spec, maxReplicas], values: [1, 2]}
  status: {path: [status, desiredReplicas], values: [1, 2]}
- resource: poddisruptionbudgets
  object: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1}}
  spec: {path: [spec, minAvailable], values: [1, 2]}
  status: {path: [status, expectedPods], values: [1, 2]}
- resource: leases
  object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: a}}
  spec: {path: [spec, holderIdentity], values: [a, b]}
- resource: endpointslices
  object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}
- resource: ingresses
  object:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}
  spec: {path: [spec, defaultBackend, service, name], values: [a, b]}
  status: {path: [status, loadBalancer, ingress], values: [[{hostname: a.example.com}], [{hostname: b.example.com}]]}
- resource: ingressclasses
  clusterScoped: true
  object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a}}
- resource: networkpolicies
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: *selector}}
  spec: {path: [spec, podSelector, matchLabels, app], values: [a, b]}
- resource: roles
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
- resource: clusterrolebindings
  clusterScoped: true
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}
- resource: priorityclasses
  clusterScoped: true
  object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1, description: a}
  spec: {path: [description], values: [a, b]}
- resource: runtimeclasses
  clusterScoped: true
  object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
- resource: storageclasses
  clusterScoped: true
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a, allowVolumeExpansion: false}
  spec: {path: [allowVolumeExpansion], values: [false, true]}
- resource: csidrivers
  clusterScoped: true
  object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {storageCapacity: false}}
  spec: {path: [spec, storageCapacity], values: [false, true]}
- resource: csinodes
  clusterScoped: true
  object: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: []}}
- resource: csistoragecapacities
  object: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: a, capacity: "1"}
  spec: {path: [capacity], values: ["1", "2"]}
- resource: volumeattachments
  clusterScoped: true
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
  status: {path: [status, attached], values: [false, true]}
- resource: validatingwebhookconfigurations
  clusterScoped: true
  object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}
- resource: prioritylevelconfigurations
  clusterScoped: true
  object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    spec: {type: Limited, limited: {nominalConcurrencyShares: 1, limitResponse: {type: Reject}}}
  spec: {path: [spec, limited, nominalConcurrencyShares], values: [1, 2]}
  status: *conditions
- resource: deviceclasses
  clusterScoped: true
  object: {apiVersion: resource.k8s.io/v1, kind: DeviceClass}
- resource: resourceslices
  clusterScoped: true
  object:
    apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    spec: {driver: example.com, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}}
  spec: {path: [spec, pool, generation], values: [1, 2]}
