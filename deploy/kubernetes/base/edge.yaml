# Answers visitors. pod.yaml adds the rest of each Deployment.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: edge}
  template:
    metadata:
      labels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: edge}
    spec:
      containers:
        - name: waypost
          image: waypost
          args: [serve, "--roles=edge"]
          ports:
            - {name: http, containerPort: 8080}
          resources:
            # No CPU limit: a spike arrives faster than a new pod.
            requests: {cpu: "1", memory: 512Mi, ephemeral-storage: 2Gi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: edge
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: edge}
---
apiVersion: v1
kind: Service
metadata:
  name: edge
spec:
  selector: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: edge}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: edge
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: edge}
  minReplicas: 3
  maxReplicas: 30
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 50}
