# Shows the blocks of each node's Spark pods in /run/blockfs/blocks on that node, and keeps them for an
# hour after Spark deletes them. Set `image` to your registry's copy, and `kubectl apply -f` this file.
# Read docs/kubernetes.md before you delete it, since the kept blocks stay.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: blockfs
  namespace: kube-system
  labels:
    app.kubernetes.io/name: blockfs
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: blockfs
  updateStrategy:
    # A store has one daemon, so the old pod must end before the new one starts.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: blockfs
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        prometheus.io/path: /metrics
    spec:
      # A node that is short of disk admits only critical pods, and it takes this one to free the kept blocks.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      # The executors' command lines say which application a block belongs to.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      # SIGTERM unmounts, and then writes everything out.
      terminationGracePeriodSeconds: 120
      containers:
        - name: blockfs
          image: localhost/blockfs:1.0.0
          args:
            - mount
            - --foreground
            - /var/lib/blockfs/kubernetes
            - /run/blockfs/blocks
            - -o
            - mkdir,listen=:9464,$(OPTIONS)
          env:
            - name: OPTIONS
              value: allow_other,watch=/var/lib/kubelet,keep=1h
          securityContext:
            privileged: true
          ports:
            - {name: http, containerPort: 9464}
          # The daemon links every block that is there already before it is ready. This allows half an hour.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          # No limits: memory grows with the number of blocks, and a throttled daemon misses short-lived ones.
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # The node's unmounts must arrive here, or this pod would keep the volumes of others busy.
            - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: HostToContainer}
            - {name: store, mountPath: /var/lib/blockfs}
            # The folder above the mount point, which can still be bound when a killed daemon has left its mount.
            - {name: mount, mountPath: /run/blockfs, mountPropagation: Bidirectional}
      volumes:
        - {name: kubelet, hostPath: {path: /var/lib/kubelet, type: Directory}}
        - {name: store, hostPath: {path: /var/lib/blockfs, type: DirectoryOrCreate}}
        - {name: mount, hostPath: {path: /run/blockfs, type: DirectoryOrCreate}}
