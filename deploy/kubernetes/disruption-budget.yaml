apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streambandit
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: streambandit}
