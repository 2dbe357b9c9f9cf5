/* The format of the results and the tidiness of a run. No test here judges a speed. */
#include "tests/mount/cli_rows.h"
#include "tests/support/mount.h"

#include <signal.h>

MountTest(cli_bench, reports_each_workload_in_each_directory)
{
    sh("mkdir a 'b c'");
    const char *rows =
        sh("blockfs bench --json --size 1.5m --files 30 --clients 2 --rounds 2 a 'b c'");
    write_file("rows", fields_of(rows, "workload dir size files rounds"));
    assert_text(sh("sed -n 1,2p rows"), "write a 1572864 30 2\nwrite b c 1572864 30 2");
    assert_text(sh("cut -d ' ' -f 1 rows | uniq | xargs"),
                "write read random range write-32k create list open ls remove fsync rsync-in "
                "rsync-out latency");
    assert_text(sh("find a 'b c' -mindepth 1"), "");
}

MountTest(cli_bench, its_figures_agree_with_each_other)
{
    const char *rows = sh("blockfs bench --json --only rsync --files 1 --rounds 2 . .");
    write_file("figures", fields_of(rows, "min median max ratio"));
    assert_text(sh("awk 'function near(a, b) { return a / b > 0.999 && a / b < 1.001 }"
                   " NR %% 2 { first = $2 }"
                   " { print ($1 <= $3), near($2, ($1 + $3) / 2), near($4, $2 / first) }' figures"),
                "1 1 1\n1 1 1\n1 1 1\n1 1 1");
}

PathsTest(cli_bench, works_on_the_root_of_a_mount, "")
{
    assert_contains(sh("blockfs bench --size 4099B --files 5 --rounds 1 . mnt mnt/rdd"),
                    "REQUESTS");
    assert_text(sh("find mnt/shuffle mnt/rdd -mindepth 1"), "");
}

MountTest(cli_bench, keeps_the_cores_busy_if_asked_and_still_stops)
{
    sh_fails(128 + SIGTERM, "mkdir a; blockfs bench --busy --only latency --rounds 1000 a & "
                            "until compgen -G 'a/*'; do sleep 0.01; done;"
                            "ls /proc/$!/task > threads; kill $!; wait $!");
    assert_number(sh_number("wc -l < threads"), 1 + (2 * sh_number("nproc")));
    assert_text(sh("ls -A a"), "");
}

MountTest(cli_bench, names_a_directory_that_fails)
{
    assert_contains(sh_fails(1, "blockfs bench --size 1M --files 1 . missing"),
                    "cannot write in missing: No such file");
}

MountTest(cli_bench, leaves_nothing_on_a_full_mount)
{
    mount_new("mnt", "nopassthrough,disk=1M");
    assert_contains(sh_fails(1, "blockfs bench --size 4M --files 1 mnt"), "No space left");
    assert_text(sh("ls -A mnt/shuffle"), "");
}

MountTest(cli_bench, leaves_nothing_when_it_is_stopped)
{
    sh_fails(128 + SIGTERM, "mkdir a; blockfs bench --size 16M --files 1 --rounds 1000 a & "
                            "until compgen -G 'a/*'; do :; done; kill $!; wait $!");
    assert_text(sh("ls -A a"), "");
}
