image:
  # Where you pushed the image that deploy/Dockerfile builds.
  repository: sz-mcp
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The URL that users and clients see. Empty: https:// and ingress.host, or else http://localhost:8080, which suits
# `kubectl port-forward`. Any other http:// URL needs settings.allow_cleartext.
publicUrl: ""

# Settings as in config/sz-mcp.toml. They go into a ConfigMap, so give secret ones through extraEnv.
#   settings:
#     controllers: {allow: [10.20.0.0/16]}
#     limits: {daily_change_runs: 100}
settings:
  shutdown_drain: 5s

# Variables for the container, as in a pod's spec.
extraEnv: []

# Each Secret holds 32 bytes in Base64 under the key master-key.
masterKey:
  # Empty: the chart makes one, and keeps it through upgrades and uninstall. Tools that render the chart without a
  # cluster, such as Argo CD, need a Secret of your own.
  existingSecret: ""
  # The old key's Secret, while the key is being rotated.
  previousSecret: ""

# An account's email: each pod that starts prints a link that sets its password. Clear it afterwards.
resetLink: ""

# The volume of the embedded store. Kubernetes lets neither its size nor its class change after install.
persistence:
  # The store's folder on the volume. Change it to switch to a restored one.
  folder: sz-mcp-data
  size: 10Gi
  # Empty: the cluster's default. Choose a block volume, not NFS.
  storageClass: ""

# Naming urlSecret chooses PostgreSQL: a Deployment in place of the StatefulSet and its volume.
database:
  # A Secret that holds the postgres:// URL.
  urlSecret: ""
  urlKey: uri
  # A Secret that holds the server's CA certificate, if it is a private one.
  caSecret: ""
  caKey: ca.crt
  # For the NetworkPolicy.
  port: 5432

# Unset: one on sled, and the autoscaler's choice on PostgreSQL. A number turns the autoscaler off.
replicas: null

# With PostgreSQL only.
autoscaling:
  minReplicas: 2
  # This fits a stock server's max_connections. For more, see docs/operations/kubernetes.md.
  maxReplicas: 6
  targetCPUUtilizationPercentage: 70

# The CPU limit sets the number of HTTP threads, and workers get three quarters of the memory limit.
resources:
  requests: {cpu: 500m, memory: 2Gi}
  limits: {cpu: "2", memory: 2Gi}

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  # Naming a host creates the Ingress.
  host: ""
  className: ""
  # The host's certificate. Empty: the ingress controller's default one.
  tlsSecret: ""
  annotations: {}
  # Where the ingress controller connects from: X-Forwarded-For is believed from these. Narrow it to the pod range.
  trustedProxies: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]

# Out: DNS, public addresses, settings.controllers.allow, the database's port and extraEgress.
networkPolicy:
  enabled: true
  # Peers, as in a NetworkPolicy. Empty: anyone.
  httpFrom: []
  # Empty: no one.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Rules, as in a NetworkPolicy.
  extraEgress: []

monitoring:
  # These two need the Prometheus Operator's resource types.
  serviceMonitor: false
  rules: false
  # What your Prometheus selects them by, such as {release: kube-prometheus-stack}.
  labels: {}
  # A ConfigMap that Grafana's dashboard sidecar picks up.
  dashboard: false

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

# How long a pod may take to start before it is restarted. Raise it to migrate a large store.
startupSeconds: 600
