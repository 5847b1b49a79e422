# Only for Prometheus to find the workers, the unready ones too.
apiVersion: v1
kind: Service
metadata:
  name: streambandit
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
