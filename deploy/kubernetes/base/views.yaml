# Fills Cassandra and ClickHouse from the logs, and answers stats and lists.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: views
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: views}
  template:
    metadata:
      labels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: views}
    spec:
      containers:
        - name: waypost
          image: waypost
          args: [serve, "--roles=projector,analytics"]
          env:
            - name: WAYPOST_CLICKHOUSE
              valueFrom:
                secretKeyRef: {name: waypost, key: clickhouse}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: views
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: views}
