# Written by `make generate`, from the chart. Do not edit.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: etcd-backup-operator
  namespace: "etcd-system"
  labels:
    app.kubernetes.io/name: etcd-backup-operator
    app.kubernetes.io/part-of: etcd-operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-backup-operator
      app.kubernetes.io/part-of: etcd-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: etcd-backup-operator
        app.kubernetes.io/part-of: etcd-operator
    spec:
      serviceAccountName: etcd-backup-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - effect: NoExecute
          key: node.kubernetes.io/unreachable
          operator: Exists
          tolerationSeconds: 15
        - effect: NoExecute
          key: node.kubernetes.io/not-ready
          operator: Exists
          tolerationSeconds: 15
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: etcd-backup-operator}}
      containers:
        - name: etcd-backup-operator
          image: "localhost:5000/etcd-backup-operator:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/etcd-backup-operator]
          args:
            - --all-namespaces
            - --log-format=text
            - --log-level=info
            - --max-concurrent-snapshots=4
            - --memory-budget=448Mi
          env:
            - {name: MY_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: MY_POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports: [{name: metrics, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 5}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: etcd-operator
  namespace: "etcd-system"
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/part-of: etcd-operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-operator
      app.kubernetes.io/part-of: etcd-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: etcd-operator
        app.kubernetes.io/part-of: etcd-operator
    spec:
      serviceAccountName: etcd-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - effect: NoExecute
          key: node.kubernetes.io/unreachable
          operator: Exists
          tolerationSeconds: 15
        - effect: NoExecute
          key: node.kubernetes.io/not-ready
          operator: Exists
          tolerationSeconds: 15
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: etcd-operator}}
      containers:
        - name: etcd-operator
          image: "localhost:5000/etcd-operator:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/etcd-operator]
          args:
            - --all-namespaces
            - --log-format=text
            - --log-level=info
          env:
            - {name: MY_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: MY_POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports: [{name: metrics, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 5}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 30m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: etcd-restore-operator
  namespace: "etcd-system"
  labels:
    app.kubernetes.io/name: etcd-restore-operator
    app.kubernetes.io/part-of: etcd-operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-restore-operator
      app.kubernetes.io/part-of: etcd-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: etcd-restore-operator
        app.kubernetes.io/part-of: etcd-operator
    spec:
      serviceAccountName: etcd-restore-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - effect: NoExecute
          key: node.kubernetes.io/unreachable
          operator: Exists
          tolerationSeconds: 15
        - effect: NoExecute
          key: node.kubernetes.io/not-ready
          operator: Exists
          tolerationSeconds: 15
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: etcd-restore-operator}}
      containers:
        - name: etcd-restore-operator
          image: "localhost:5000/etcd-restore-operator:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/etcd-restore-operator]
          args:
            - --all-namespaces
            - --log-format=text
            - --log-level=info
          env:
            - {name: MY_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: MY_POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports: [{name: metrics, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 5}
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 24Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
