# A pod that stands for an executor where a test needs only blocks. It writes 15 of 1 MiB to an
# emptyDir, and an empty one.
apiVersion: v1
kind: Pod
metadata:
  name: filler
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 0
  containers:
    - name: filler
      image: localhost/busybox:1
      command:
        - sh
        - -ec
        - |
          mkdir -p /scratch/blockmgr-filler/00
          for i in $(seq 15); do dd bs=1M count=1 if=/dev/zero of=/scratch/blockmgr-filler/00/rdd_0_$i; done
          touch /scratch/blockmgr-filler/00/rdd_0_0
          sleep inf
      volumeMounts:
        - {name: scratch, mountPath: /scratch}
  volumes:
    - {name: scratch, emptyDir: {}}
