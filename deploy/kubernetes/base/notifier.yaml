# Webhooks, spike alerts and scanning. Only these pods call addresses that owners supply.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notifier
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: notifier}
  template:
    metadata:
      labels: {app.kubernetes.io/name: waypost, app.kubernetes.io/component: notifier}
    spec:
      containers:
        - name: waypost
          image: waypost
          args: [serve, "--roles=notifier"]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
