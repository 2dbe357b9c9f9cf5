# The template of the executors' pods. It makes Spark's image out of busybox and the node's files.
# Spark itself adds the volume for its blocks.
apiVersion: v1
kind: Pod
spec:
  hostNetwork: true
  securityContext: {runAsUser: 185}
  containers:
    - name: executor
      command: [/cluster/executor]
      volumeMounts:
        - {name: cluster, mountPath: /cluster}
        - {name: spark, mountPath: /opt/engine}
        - {name: lib, mountPath: /lib}
        - {name: lib64, mountPath: /lib64}
  volumes:
    - {name: cluster, hostPath: {path: /src/tests/deploy/cluster}}
    - {name: spark, hostPath: {path: /opt/engine}}
    - {name: lib, hostPath: {path: /usr/lib}}
    - {name: lib64, hostPath: {path: /usr/lib64}}
