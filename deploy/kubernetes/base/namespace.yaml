apiVersion: v1
kind: Namespace
metadata:
  name: waypost
  labels:
    pod-security.kubernetes.io/enforce: restricted
