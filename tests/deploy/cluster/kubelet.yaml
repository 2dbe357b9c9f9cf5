apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /run/cluster/client.crt}}

# What it takes to run inside a container.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""

# Only the kubelet's own disk counts, at the default threshold. The images lie on the host's, which
# may be as full as it likes.
evictionHard: {nodefs.available: 10%}
imageGCHighThresholdPercent: 100
imageGCLowThresholdPercent: 99
# By default a node stays under DiskPressure for five minutes.
evictionPressureTransitionPeriod: 1s
