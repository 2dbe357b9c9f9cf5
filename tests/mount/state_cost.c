/* A walk through a state mount must not read a file of the checkpoint once for each name. */
#include "tests/mount/state.h"

#include <sys/inotify.h>

#define SPARK "\"$STATES\"/../spark-state"

enum {
    CHECKPOINTS = 300
};

/* How often a file or folder is opened during a command. Closes keep the events from merging. */
static int count_opens(const char *path, const char *command)
{
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    must(inotify_add_watch(watch, path, IN_OPEN | IN_CLOSE));
    sh("%s", command);
    int count = 0;
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t size; (size = read(watch, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            cr_assert_not(event->mask & IN_Q_OVERFLOW, "%s is opened too often to count", path);
            count += event->len == 0 && (event->mask & IN_OPEN);
            at += sizeof *event + event->len;
        }
    }
    close(watch);
    return count;
}

StateTest(state_cost, keys_do_not_each_cost_a_scan)
{
    sh("cp -r " SPARK "/aggregate job");
    state_mount("job");
    int opens = count_opens("job/state/0/0/4.delta",
                            "cd state/latest/stateStoreSave/default/keys; keys=(*);"
                            "for i in {1..300}; do test ! -e absent$i; done;"
                            "for i in {1..30}; do cat \"${keys[@]}\"; done");
    cr_assert(opens > 0 && opens < 30, "%d opens", opens);
    state_unmount();
}

/* The first reads of a group are scans, and the later ones come from its table. */
StateTest(state_cost, a_key_reads_the_same_from_a_table)
{
    const char *snapshots[] = {SPARK "/windows-zstd", HEAP, CANONICAL};
    for (size_t i = 0; i < sizeof snapshots / sizeof *snapshots; i++) {
        sh("shopt -s nullglob dotglob; keys=(%s/*/*/keys/*); sizes() { stat -c %%s \"$@\"; };"
           "sizes \"${keys[@]}\" >sizes; md5sum \"${keys[@]}\" >sums;"
           "for i in {1..7}; do sizes \"${keys[@]}\" | cmp - sizes; done;"
           "test -n \"$(find tmp -mindepth 2 -maxdepth 2 -type f)\"; md5sum --quiet -c sums;"
           "find tmp -mindepth 2 -maxdepth 2 -type f -delete; md5sum --quiet -c sums",
           state_mount(snapshots[i]));
        state_unmount();
    }
}

static void assert_listing_is_linear(const char *listed_folder, int most)
{
    state_mount("job");
    int opens = count_opens(listed_folder, "ls -l state >listing");
    cr_assert_eq(sh_number("grep -c ^d listing"), CHECKPOINTS);
    cr_assert(opens > 0 && opens < most, "%d opens", opens);
    state_unmount();
}

StateTest(state_cost, batches_do_not_each_cost_a_listing)
{
    sh("cp -r " SPARK "/aggregate job; chmod -R u+w job; cd job; for log in commits offsets; do "
       "tee $(seq -f $log/%%g 4 %d) <$log/3 >/dev/null; done",
       CHECKPOINTS - 1);
    assert_listing_is_linear("job/commits", 10);
}

StateTest(state_cost, checkpoints_do_not_each_cost_a_listing)
{
    sh("mkdir -p job/chk-{1..%d}; tee job/chk-{1..%d}/_metadata <" HEAP "/_metadata >/dev/null",
       CHECKPOINTS, CHECKPOINTS);
    assert_listing_is_linear("job", CHECKPOINTS / 4);
}
