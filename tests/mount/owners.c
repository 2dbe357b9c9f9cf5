/* Who made each manager, and what blockfs gc makes of that. */
#include "tests/mount/managers.h"
#include "tests/support/process.h"

#include <pthread.h>
#include <signal.h>

#define UUID "9b48c03e-abf7-48d3-a354-a366f17079e5"
#define FILES "rdd_0_0 notes." UUID " shuffle_0_0_0.data." UUID " temp_local_" UUID

/*
 * Like an executor, it has its ids and a secret on its command line. It lives until it is killed.
 */
static pid_t start_executor(const char *manager)
{
    const char *script = text("mkdir mnt/local/%s; exec 3<> <(:); read -u 3", manager);
    const char *argv[] = {"bash",          "-c",      script,     "executor",
                          "--executor-id", "7",       "--app-id", "app \"1\" é",
                          "--secret",      "hunter2", NULL};
    int nothing = must(open("/dev/null", O_RDWR));
    pid_t pid = process_start(argv, (struct process_options){nothing, nothing, nothing, SIGKILL});
    must(close(nothing));
    sh_eventually("test -d mnt/local/%s", manager);
    return pid;
}

static void fill(const char *manager)
{
    sh("mkdir -p mnt/local/%s/0e; cd mnt/local/%s/0e; echo x | tee " FILES, manager, manager);
    sh_eventually("cd mnt/local/%s/0e; writers=$(getfattr -n user.blockfs.writer *);"
                  "[[ $writers != *true* ]]",
                  manager);
}

static const char *files_of(const char *manager)
{
    return sh("ls mnt/local/%s/0e | xargs", manager);
}

MountTest(owners, are_recorded_with_their_ids_and_nothing_else)
{
    struct mount *mount = mount_new("mnt", "");
    pid_t executor = start_executor("blockmgr-a");
    fill("blockmgr-a");
    mount_again(mount);
    assert_text(manager_field("blockmgr-a", "pid"), text("%d", executor));
    assert_text(manager_field("blockmgr-a", "alive"), "true");
    assert_text(manager_field("blockmgr-a", "app"), "app \"1\" é");
    assert_text(manager_field("blockmgr-a", "types.rdd.disk_bytes"), "2");
    assert_text(sh("getfattr -m - mnt/rdd/blockmgr-a | xargs"),
                "# file: mnt/rdd/blockmgr-a user.blockfs.app user.blockfs.executor");
    assert_text(attribute("mnt/local/blockmgr-a", "executor"), "7");
    sh_fails(1, "grep -r hunter2 mnt.store");

    must(kill(executor, SIGKILL));
    sh_eventually("blockfs status mnt | grep '^blockmgr-a .* no'"); /* while it is a zombie */
    process_wait(executor);
    assert_text(manager_field("blockmgr-a", "alive"), "false");
}

static void *make_manager(void *path)
{
    return mkdir(path, 0755) == 0 ? path : NULL;
}

MountTest(owners, are_processes_and_not_threads)
{
    mount_new("mnt", "");
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, make_manager, "mnt/local/blockmgr-a"), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    sh("mkdir mnt/local/elsewhere; mv mnt/local/blockmgr-a mnt/local/elsewhere");
    assert_text(manager_field("blockmgr-a", "pid"), text("%d", getpid()));
    assert_text(manager_field("blockmgr-a", "alive"), "true");
    assert_text(manager_field("blockmgr-a", "app"), "null");
    assert_text(manager_field("blockmgr-a", "path"), "local/elsewhere/blockmgr-a");
}

/* The columns of the text that identifies an owner in the catalog. */
enum owner_column {
    START_TIME = 2,
    PID_NAMESPACE,
    BOOT_ID
};

/* Makes a manager that this process owns, and changes one column of its owner. */
static void own_manager_but_for(enum owner_column column, const char *value)
{
    struct mount *mount = mount_new("mnt", "");
    must(mkdir("mnt/local/blockmgr-a", 0755));
    mount_stop(mount);
    const char *owner = sh("sqlite3 mnt.store/catalog.db \"select value from xattrs where name = "
                           "'blockfs.owner'\" | awk '{ $%d = \"%s\"; print }'",
                           (int)column, value);
    sh("sqlite3 mnt.store/catalog.db \"update xattrs set value = '%s' where name = "
       "'blockfs.owner'\"",
       owner);
    mount_start(mount);
}

MountTest(owners, are_not_mistaken_for_a_later_process_with_their_pid)
{
    own_manager_but_for(START_TIME, "1");
    assert_text(manager_field("blockmgr-a", "pid"), text("%d", getpid()));
    assert_text(manager_field("blockmgr-a", "alive"), "false");
}

MountTest(owners, of_an_earlier_boot_are_dead)
{
    own_manager_but_for(BOOT_ID, UUID);
    assert_text(manager_field("blockmgr-a", "pid"), text("%d", getpid()));
    assert_text(manager_field("blockmgr-a", "alive"), "false");
}

MountTest(owners, in_another_pid_namespace_are_not_judged)
{
    own_manager_but_for(PID_NAMESPACE, "1");
    assert_text(manager_field("blockmgr-a", "pid"), text("%d", getpid()));
    assert_text(manager_field("blockmgr-a", "alive"), "null");
}

static void make_live_dead_and_unknown(void)
{
    must(mkdir("mnt/local/blockmgr-live", 0755));
    sh("mkdir mnt/local/{blockmgr-dead,x}; mv mnt/local/{x,blockmgr-unknown}");
    fill("blockmgr-live");
    fill("blockmgr-dead");
    fill("blockmgr-unknown");
}

MountTest(gc, removes_only_the_temp_files_of_dead_owners)
{
    mount_new("mnt", "");
    make_live_dead_and_unknown();
    const char *all = files_of("blockmgr-dead");
    assert_contains(sh("blockfs gc --dry-run mnt"), "Would remove 2 files (4B)");
    assert_text(files_of("blockmgr-dead"), all);

    int writer = start_file("mnt/local/blockmgr-dead/0e/temp_shuffle_" UUID, "in use");
    struct outcome gc = sh_try("blockfs gc mnt");
    must(close(writer));
    assert_number(gc.status, 0);
    assert_contains(gc.out, "mnt/local/blockmgr-dead/0e/temp_local_" UUID);
    assert_contains(gc.err, "owners are not known: 1");
    assert_text(files_of("blockmgr-dead"), "notes." UUID " rdd_0_0 temp_shuffle_" UUID);
    assert_text(files_of("blockmgr-live"), all);
    assert_text(files_of("blockmgr-unknown"), all);
}

MountTest(gc, removes_old_managers_on_request)
{
    require_all_processes();
    mount_new("mnt", "");
    make_live_dead_and_unknown();
    sh("mkdir outside; touch outside/rdd_0_0; ln -s $PWD/outside mnt/local/blockmgr-dead/01");
    sh("blockfs gc --older-than 1h mnt; test -e mnt/rdd/blockmgr-dead/rdd_0_0");
    sh("touch -d '2 hours ago' mnt/local/*/0e/*; blockfs gc -n --older-than=1h mnt");
    assert_text(
        sh("blockfs gc --json --older-than '90 min' mnt | jq -r '[.manager, .files] | @tsv'"),
        "blockmgr-dead\t3");
    assert_text(sh("ls mnt/local mnt/rdd outside | xargs"),
                "mnt/local: blockmgr-live blockmgr-unknown mnt/rdd: blockmgr-live blockmgr-unknown "
                "outside: rdd_0_0");
}

MountTest(gc, spares_a_dead_owners_manager_while_a_file_in_it_is_being_written)
{
    mount_new("mnt", "");
    fill("blockmgr-dead");
    int writer = start_file("mnt/local/blockmgr-dead/0e/rdd_0_1", "in use");
    sh("blockfs gc --older-than 0 mnt");
    must(close(writer));
    assert_text(files_of("blockmgr-dead"), "notes." UUID " rdd_0_0 rdd_0_1");
}

MountTest(gc, spares_a_live_manager_inside_a_dead_one)
{
    mount_new("mnt", "");
    fill("blockmgr-dead");
    must(mkdir("mnt/local/blockmgr-dead/blockmgr-live", 0755));
    fill("blockmgr-dead/blockmgr-live");
    const char *all = files_of("blockmgr-dead/blockmgr-live");
    sh("blockfs gc --older-than 0 mnt");
    assert_text(files_of("blockmgr-dead/blockmgr-live"), all);
}

MountTest(gc, explains_wrong_usage)
{
    mount_new("mnt", "");
    assert_contains(sh_fails(2, "blockfs gc --older-than yesterday mnt"), "not a duration");
    assert_contains(sh_fails(2, "blockfs gc mnt/local"), "whole mount");
    assert_contains(sh_fails(1, "blockfs gc ."), "not on a blockfs mount");
}
