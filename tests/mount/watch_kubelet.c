/* keep= in the kubelet's pods folder, whose kept links the kubelet would remove. */
#include "tests/support/mount.h"

#define POD "8d5c0e1a-6f0b-4f5e-9d57-0c1b2a3d4e5f"
#define VOLUME POD "/volumes/kubernetes.io~empty-dir/spark-local-dir-1"

/* What the kubelet makes as it starts. */
static void start_kubelet(const char *root)
{
    sh("mkdir -p mnt %s/{pods,plugins,plugins_registry,pod-resources}", root);
}

static void start_pod(const char *pods)
{
    sh("mkdir -p mnt %s/{" VOLUME "," POD "/plugins}", pods);
}

static void assert_refused(const char *directory)
{
    assert_contains(sh_fails(2, "blockfs mount new mnt -o keep=1h,watch=%s", directory),
                    "watch the folder above pods");
    must_fail(ENOENT, access("new", F_OK));
}

static void assert_accepted(const char *options)
{
    sh("blockfs mount store mnt -o %s; blockfs umount mnt", options);
}

MountTest(watch_kubelet, keeping_in_pods_is_refused_however_it_is_spelled)
{
    require_mounts();
    start_kubelet("data/k8s");
    sh("ln -s data/k8s/pods link; mkdir -p snap/common/var/lib/kubelet/pods");
    assert_refused("data/k8s/pods");
    assert_refused("link/");
    assert_refused("data/k8s/plugins/../pods//");
    assert_refused("snap/common/var/lib/kubelet/pods");
    start_pod("other/pods");
    assert_refused("other/pods");
    assert_refused("other/pods/" POD);
    assert_refused("other/pods/" VOLUME);

    sh("mkdir -p cocoa/pods/a cocoa/plugins");
    assert_accepted("watch=data/k8s,watch=cocoa/pods,keep=1h");
    assert_accepted("watch=data/k8s/pods");
}

MountTest(watch_kubelet, pods_is_recognized_at_another_path)
{
    require_root();
    require_mounts();
    sh("mkdir node a b c; mount -t tmpfs none node");
    start_kubelet("node/k8s");
    sh("mkdir -p node/kubelet/pods node/disk; mount --bind node/k8s/pods a;"
       "mount --bind node/kubelet/pods b; mount --bind node/disk c");
    assert_refused("a");

    /* A pod with hostPID has only the bind mount, and the node's process 1. */
    const char *in_pod = "unshare --mount sh -c 'umount node;"
                         " blockfs mount new mnt -o keep=1h,watch=a'";
    assert_contains(sh_fails(2, "unshare --pid --fork --mount-proc sh -c \"%s; exit\"", in_pod),
                    "watch the folder above pods");

    sh("umount node");
    assert_refused("b");
    start_pod("c");
    assert_refused("c");
    assert_refused("c/" VOLUME);
}

MountTest(watch_kubelet, a_mount_of_one_volume_may_keep)
{
    require_root();
    require_mounts();
    start_kubelet("kubelet");
    start_pod("kubelet/pods");
    const char *claimed = "kubelet/pods/" POD "/volumes/kubernetes.io~local-volume/disk";
    sh("mkdir -p scratch data1/spark %s; mount --bind data1 %s;"
       "mount --bind kubelet/pods/" VOLUME " scratch",
       claimed, claimed);
    assert_accepted("watch=scratch,watch=data1/spark,keep=1h");
    assert_accepted(text("watch=%s,keep=1h", claimed));
}
