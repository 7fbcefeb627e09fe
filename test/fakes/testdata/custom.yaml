# The fields are those of the type kind in main_test.go.
- resource: widgets
  scalable: true
  object: {apiVersion: example.com/v1, kind: Widget, spec: {replicas: 1}}
  spec: {path: [spec, replicas], values: [1, 2]}
  status: {path: [status, replicas], values: [1, 2]}
- resource: widgetclasses
  clusterScoped: true
  object: {apiVersion: example.com/v1, kind: WidgetClass, image: a}
  spec: {path: [image], values: [a, b]}
