# The operations listener and NATS's monitor ask for no key, so only the namespace "monitoring" reaches them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: waypost
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: waypost}
  ingress:
    - ports: [{port: 8080}, {port: 8081}]
    - ports: [{port: 8082}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: nats}
  ingress:
    - ports: [{port: 7422}]
    - ports: [{port: 4222}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: waypost}
    - ports: [{port: 6222}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: nats}
    - ports: [{port: 8222}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
