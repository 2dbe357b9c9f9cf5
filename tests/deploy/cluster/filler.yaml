# A pod that stands for an executor where a test needs only blocks: it writes 16 MiB of them to an emptyDir.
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
          for i in $(seq 16); do dd bs=1M count=1 if=/dev/zero of=/scratch/blockmgr-filler/00/rdd_0_$i; done
          sleep inf
      volumeMounts:
        - {name: scratch, mountPath: /scratch}
  volumes:
    - {name: scratch, emptyDir: {}}
