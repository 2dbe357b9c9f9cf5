/* -o listen=. Each test has a network of its own, with nothing but loopback. */
#include "tests/support/watching.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define LISTEN "listen=127.0.0.1:9464"

/* Before a command: `ask HOST METHOD PATH` prints the whole response. */
#define WITH_ASK                                                                                  \
    "ask() { { printf '%%s %%s HTTP/1.0\\r\\n\\r\\n' $2 $3 >&3; cat <&3; } 3<>/dev/tcp/$1/9464; " \
    "};"

static void leave_the_network(void)
{
    require_root();
    require_mounts();
    must(unshare(CLONE_NEWNET));
    sh("ip link set lo up");
}

/* The status and the body, as in "200 ok". */
static const char *get(const char *host, const char *path)
{
    const char *response = sh(WITH_ASK "ask %s GET %s", host, path);
    const char *body = strstr(response, "\r\n\r\n");
    cr_assert(body, "no response: %s", response);
    return text("%.3s %s", response + strlen("HTTP/1.1 "), body + 4);
}

static const char *health(void)
{
    return get("127.0.0.1", "/health");
}

MountTest(endpoint, the_metrics_are_those_of_the_daemons_user)
{
    leave_the_network();
    sh(WITH_PUT "map spark/blockmgr-a/0c; chmod 700 spark");
    watch_new("spark", "inotify", LISTEN);
    sh(WITH_ASK "ask 127.0.0.1 GET '/metrics?a=b' > response");
    assert_contains(read_file("response"), "Content-Type: text/plain; version=0.0.4");
    const char *steady = "grep -v -e request_ -e _available_ -e catalog_log";
    const char *served = sh("sed '1,/^\\r$/d' response | %s", steady);
    assert_text(served, sh("%s mnt/.blockfs/metrics", steady));
    assert_contains(served, "type=\"shuffle\",tier=\"disk\"} 2");
    assert_contains(get("127.0.0.1", "/local/file"), "404 ");
    assert_contains(sh(WITH_ASK "ask 127.0.0.1 POST /metrics"), " 405 ");
}

MountTest(endpoint, only_the_given_address_listens)
{
    leave_the_network();
    const char *sockets = "ss -Hltn | awk '{print $4}'";
    struct mount *mount = mount_new("mnt", "");
    assert_text(sh("%s", sockets), "");
    const char *cases[][3] = {
        {"listen = localhost:9464\r\n", "127.0.0.1:9464", "127.0.0.1"},
        {"listen=[127.0.0.2]:9464", "127.0.0.2:9464", "127.0.0.2"},
        {"listen=[::1]:9464", "[::1]:9464", "::1"},
        {"listen=:9464", "*:9464", "127.0.0.3"},
    };
    size_t count = access("/proc/net/if_inet6", F_OK) == 0 ? 4 : 2;
    for (size_t i = 0; i < count; i++) {
        mount->options = cases[i][0];
        mount_again(mount);
        assert_text(sh("%s", sockets), cases[i][1]);
        assert_text(get(cases[i][2], "/health"), "200 ok");
    }
}

MountTest(endpoint, a_wrong_address_or_a_taken_port_changes_nothing)
{
    leave_the_network();
    const char *cases[][2] = {
        {"", "HOST:PORT"},           {"9464", ":9464 for every"}, {"[::1]", "HOST:PORT"},
        {"http://a:1", "HOST:PORT"}, {":0", "1 to 65535"},        {":65536", "1 to 65535"},
        {":-1", "1 to 65535"},       {"::1:9464", "brackets"},    {"127.0.1:9464", "numeric"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(
            sh_fails(2, "blockfs mount a/store a/mnt -o 'mkdir,listen=%s'", cases[i][0]),
            cases[i][1]);
    assert_contains(sh_fails(2, "blockfs mount a/store a/mnt -o mkdir,listen=[::2]:9464"),
                    "port 9464 of ::2: ");
    mount_new("mnt", LISTEN);
    assert_contains(sh_fails(1, "blockfs mount a/store a/mnt -o mkdir," LISTEN),
                    "port 9464 of 127.0.0.1: another process has that port");
    must_fail(ENOENT, access("a", F_OK));
    sh("blockfs mount mnt.store mnt -o remount,noexec," LISTEN);
    assert_contains(sh_fails(1, "blockfs mount mnt.store mnt -o remount,listen=:9464"),
                    "cannot set");
}

MountTest(endpoint, a_mount_that_is_covered_or_detached_is_not_healthy)
{
    leave_the_network();
    struct mount *mount = mount_new("mnt", LISTEN);
    assert_text(health(), "200 ok");
    sh("mount -t tmpfs cover mnt");
    assert_text(health(), text("503 %s now shows another mount, of cover", mount->point));
    sh("umount mnt");
    assert_text(health(), "200 ok");
    int fd = start_file("mnt/local/file", "keeps the daemon");
    sh("umount --lazy mnt");
    assert_text(health(), text("503 %s is no longer mounted", mount->point));
    must(close(fd));
    assert_number(mount_await(mount), 0);
}

MountTest(endpoint, a_lost_watched_directory_is_no_reason_to_kill_the_daemon)
{
    leave_the_network();
    watch_new("spark", "inotify", LISTEN);
    sh("rmdir spark");
    sh_eventually(WITH_ASK "ask 127.0.0.1 GET /metrics | grep '^blockfs_watched_up.* 0$'");
    assert_text(health(), "200 ok");
}

/* Lets the thread, which waits in read(), take one request from the kernel, but never answer it. */
static void trap(pid_t thread)
{
    must((int)ptrace(PTRACE_SEIZE, thread, NULL, NULL));
    must((int)ptrace(PTRACE_INTERRUPT, thread, NULL, NULL));
    for (int stop = 0; stop < 2; stop++) {
        must(waitpid(thread, NULL, __WALL));
        must((int)ptrace(PTRACE_SYSCALL, thread, NULL, NULL));
    }
}

/* The threads that wait for a request. Returns their number. */
static size_t trap_readers(const struct mount *mount, pid_t threads[], size_t most)
{
    const char *list = text("cd /proc/%d; fd=$(find fd -lname /dev/fuse -printf %%f);"
                            "grep -l \"^%d $(printf %%#x $fd) \" task/*/syscall | cut -d/ -f2",
                            mount->pid, SYS_read);
    sh_eventually("%s; ! grep running task/*/syscall", list);
    size_t count = 0;
    for (char *rest = (char *)sh("%s", list); *rest && count < most; count++) {
        threads[count] = (pid_t)strtol(rest, &rest, 10);
        trap(threads[count]);
    }
    return count;
}

MountTest(endpoint, a_daemon_that_hangs_is_reported_and_can_be_unmounted_killed_and_replaced)
{
    leave_the_network();
    struct mount *mount = mount_new("mnt", LISTEN);
    pid_t threads[16];
    size_t count = trap_readers(mount, threads, sizeof threads / sizeof *threads);
    assert_text(health(), text("503 %s has not answered for 3 s", mount->point));
    must(umount2(mount->point, 0));
    must(kill(mount->pid, SIGKILL));
    for (size_t i = 0; i < count; i++)
        while (waitpid(threads[i], NULL, __WALL) > 0)
            continue;
    assert_number(mount_await(mount), 128 + SIGKILL);
    mount_start(mount);
    assert_text(health(), "200 ok");
}

MountTest(endpoint, idle_clients_hold_up_neither_a_check_nor_the_exit)
{
    leave_the_network();
    struct mount *mount = mount_new("mnt", LISTEN);
    sh(WITH_ASK "for i in {1..15}; do exec {idle}<>/dev/tcp/127.0.0.1/9464; done;"
                "ask 127.0.0.1 GET /health | grep ' 200 '; timeout 8 blockfs umount mnt");
    assert_number(mount_await(mount), 0);
}
