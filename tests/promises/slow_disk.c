/* A disk or a log that does not answer holds up only those who need it. */
#include "tests/promises/trial.h"

/* A frozen disk cannot be unmounted, nor its writers killed, so it thaws whatever happens. */
#define WHILE_FROZEN "trap 'fsfreeze -u disk; wait' EXIT; fsfreeze -f disk;"

/* A caller that waits for the daemon does not end at a signal, so it is left behind. */
#define ANSWERS                                              \
    "answers() { rm -f done; { eval \"$1\"; touch done; } &" \
    " for i in {1..200}; do [[ -e done ]] && return; sleep .05; done; echo \"$1\" >&2; exit 1; };"

static struct mount *mount_on_disk(const char *options)
{
    disk_new("ext4", 64);
    sh("mkdir disk/store; ln -s disk/store mnt.store");
    return mount_new("mnt", options);
}

/* The writeback thread starts to save the new block within two seconds, and is stuck with it. */
MountTest(slow_disk, status_and_memory_blocks_answer_while_the_disk_is_frozen)
{
    mount_on_disk("");
    sh("mkdir mnt/local/d{1..40}; echo old > mnt/rdd/rdd_0_0; echo dead > mnt/local/dead;"
       "sync mnt/rdd/rdd_0_0 mnt/local/dead");
    assert_text(sh(ANSWERS WHILE_FROZEN
                   "for i in {1..40}; do echo x > mnt/local/d$i/f & done;"
                   "answers 'rm mnt/local/dead; echo new > mnt/rdd/rdd_0_1'; sleep 3.2;"
                   "answers 'for i in {2..300}; do echo $i > mnt/rdd/rdd_1_$i; done';"
                   "answers 'blockfs status mnt > /dev/null && df mnt > /dev/null';"
                   "answers 'cat mnt/rdd/rdd_{0_0,0_1,1_2,1_300}'"),
                "old\nnew\n2\n300");
}

/* Each refusal is logged by a thread that has the store's lock until then. */
MountTest(slow_disk, a_log_that_nobody_reads_holds_up_only_those_who_write_to_it)
{
    require_mounts();
    assert_text(sh(ANSWERS "mkdir mnt; mkfifo log; exec 3<> log;"
                           "blockfs mount -f store mnt 2> log & daemon=$!;"
                           "trap 'cat <&3 > /dev/null & reader=$!; sleep .2; blockfs umount mnt; "
                           "wait $daemon; kill $reader' EXIT;"
                           "answers 'until [[ -d mnt/rdd ]]; do sleep .01; done';"
                           "dd if=/dev/zero of=log oflag=nonblock bs=1 2> /dev/null || true;"
                           "touch mnt/rdd/shuffle_0_0_0.data 2> /dev/null & sleep .3;"
                           "answers 'echo served > mnt/local/file; cat mnt/local/file'"),
                "served");
}
