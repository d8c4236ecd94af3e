# The owners' API and the writers. A region can have 32 writers, a rollout's extra pod included.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: api}
    spec:
      containers:
        - name: waypost
          image: waypost
          args: [serve, "--roles=console,writer"]
          env:
            - name: WAYPOST_ADMIN_KEY
              valueFrom:
                secretKeyRef: {name: waypost, key: admin-key}
          ports:
            - {name: http, containerPort: 8081}
          resources:
            requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 4Gi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: api
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: api}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 80, targetPort: http}
