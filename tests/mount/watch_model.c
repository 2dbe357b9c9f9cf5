/*
 * Random changes in a watched tree, after each of which the mount must equal a fresh scan.
 *
 * Each file begins with a number that no other has. So with keep=, any other block in the mount can
 * be checked to be a file that is gone, with the bytes that it last had.
 */
#include "tests/support/dice.h"
#include "tests/support/process.h"
#include "tests/support/watching.h"

#include <fnmatch.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum {
    STEPS = 80,
    STEPS_PER_UPSET = 16,
    MAX_FILES = 4096,
    MAX_LEVEL = 5
};

struct found {
    const char *path;
    const char *block; /* MANAGER/NAME, or NULL */
    const char *bytes;
    struct stat status;
    int level;
};

struct walk {
    struct found files[MAX_FILES];
    struct found folders[MAX_FILES];
    size_t file_count;
    size_t folder_count;
};

static struct walk disk;
static struct walk shown;
static struct walk *walking;
static const char *last_bytes[MAX_FILES];
static size_t names_made;

/* ---- Scanning ---- */

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *folder_of(const char *path)
{
    return text("%.*s", (int)(last_name(path) - path - 1), path);
}

static bool is_named(const char *path, const char *pattern)
{
    return fnmatch(pattern, last_name(path), 0) == 0;
}

/* A manager gets a suffix while its name is taken by the kept blocks of its former place. */
static const char *block_of(const char *path)
{
    const char *folder = folder_of(path);
    if (is_named(folder, "0[ab]"))
        folder = folder_of(folder);
    if (!is_named(folder, "blockmgr-*") || is_named(path, "notes*"))
        return NULL;
    const char *manager = last_name(folder);
    return text("%.*s/%s", (int)strcspn(manager, "~"), manager, last_name(path));
}

/* Unlike read_file(), this makes no assertion that passes, since each is slow to report. */
static const char *bytes_of(const char *path)
{
    char bytes[256];
    int fd = open(path, O_RDONLY);
    ssize_t size = read(fd, bytes, sizeof bytes);
    holds(size > 0 && close(fd) == 0);
    return text("%.*s", (int)size, bytes);
}

static int note(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    if (is_named(path, ".blockfs-kept"))
        return FTW_SKIP_SUBTREE;
    struct found found = {text("%s", path), .status = *status, .level = place->level};
    holds((kind == FTW_F || kind == FTW_D) && walking->file_count < MAX_FILES);
    if (kind == FTW_D) {
        walking->folders[walking->folder_count++] = found;
    } else {
        found.block = block_of(path);
        found.bytes = bytes_of(path);
        walking->files[walking->file_count++] = found;
    }
    return FTW_CONTINUE;
}

static void scan(struct walk *walk, const char *const roots[])
{
    walking = walk;
    walk->file_count = walk->folder_count = 0;
    for (; *roots; roots++)
        holds(nftw(*roots, note, 16, FTW_PHYS | FTW_ACTIONRETVAL) == 0);
}

static void scan_disk(void)
{
    scan(&disk, (const char *[]){"spark", NULL});
}

static size_t number_of(const struct found *file)
{
    return strtoul(file->bytes, NULL, 10);
}

static const struct found *find_number(const struct walk *walk, size_t number)
{
    for (size_t i = 0; i < walk->file_count; i++)
        if (number_of(&walk->files[i]) == number)
            return &walk->files[i];
    return NULL;
}

static size_t count_block(const struct walk *walk, const char *block)
{
    size_t count = 0;
    for (size_t i = 0; i < walk->file_count; i++)
        count += block && walk->files[i].block && strcmp(walk->files[i].block, block) == 0;
    return count;
}

static bool is_right(const struct found *alias, bool keeps)
{
    const struct found *source = find_number(&disk, number_of(alias));
    if (strcmp(alias->bytes, last_bytes[number_of(alias)]) != 0 ||
        alias->status.st_size != (off_t)strlen(alias->bytes))
        return false;
    if (!source)
        return keeps;
    return source->block && strcmp(source->block, alias->block) == 0 &&
           (keeps || !strchr(alias->path, '~')) &&
           (source->status.st_mode & 0444) == (alias->status.st_mode & 0444);
}

/* Where two of a manager's folders have a block of one name, either may be shown. */
static void compare(int step, bool keeps)
{
    scan(&shown, (const char *[]){"mnt/rdd", "mnt/shuffle", "mnt/broadcast", "mnt/temp", NULL});
    scan_disk();
    for (const struct found *file = shown.files; file < shown.files + shown.file_count; file++)
        if (!is_right(file, keeps))
            cr_assert_fail("with PROPERTY_SEED=%lu, step %d: %s is shown wrongly, with '%s'",
                           dice_seed(), step, file->path, file->bytes);
    for (const struct found *file = disk.files; file < disk.files + disk.file_count; file++)
        if (file->block && !find_number(&shown, number_of(file)) &&
            (count_block(&disk, file->block) == 1 || count_block(&shown, file->block) == 0))
            cr_assert_fail("with PROPERTY_SEED=%lu, step %d: %s is not shown", dice_seed(), step,
                           file->path);
}

/* ---- Changing ---- */

static const struct found *any_folder(void)
{
    return &disk.folders[dice_between(0, disk.folder_count - 1)];
}

static const char *new_file_path(void)
{
    static const char *const forms[][2] = {
        {"rdd_1_", ""},     {"rdd_2_", ""}, {"shuffle_0_", "_0.data"},
        {"broadcast_", ""}, {"notes", ""},  {"temp_local_00000000-0000-0000-0000-00000000000", ""}};
    const char *const *form = forms[dice_between(0, sizeof forms / sizeof *forms - 1)];
    return text("%s/%s%zu%s", any_folder()->path, form[0], dice_between(0, 3), form[1]);
}

static const char *new_folder_path(const struct found *parent)
{
    if (is_named(parent->path, "blockmgr-*") && dice_between(0, 4))
        return text("%s/0%c", parent->path, "ab"[dice_between(0, 1)]);
    return text("%s/%s%zu", parent->path, dice_between(0, 3) ? "blockmgr-" : "app", ++names_made);
}

static void write_bytes(const char *path, int flags, const char *bytes)
{
    int fd = open(path, O_WRONLY | flags, 0644);
    holds(write(fd, bytes, strlen(bytes)) == (ssize_t)strlen(bytes) && close(fd) == 0);
}

static void create_file(const char *path)
{
    holds(++names_made < MAX_FILES);
    unlink(path);
    write_bytes(path, O_CREAT | O_EXCL, last_bytes[names_made] = text("%zu ", names_made));
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* A move into the folder itself, or onto one that is not empty, fails and so changes nothing. */
static void change_folder(const struct found *folder)
{
    const struct found *parent = any_folder();
    size_t choice = folder->level == 0 ? 0 : dice_between(0, 7);
    if (choice <= 2 && parent->level < MAX_LEVEL) {
        mkdir(new_folder_path(parent), 0755);
    } else if (choice == 3 && parent->level < 3) {
        rename(folder->path, new_folder_path(parent));
    } else if (choice == 4 && parent->level < 3) {
        rename(folder->path, text("%s/%s", parent->path, last_name(folder->path)));
    } else if (choice >= 6) {
        holds(nftw(folder->path, remove_one, 16, FTW_DEPTH | FTW_PHYS) == 0);
        if (choice == 7) {
            holds(mkdir(folder->path, 0755) == 0);
            create_file(text("%s/rdd_1_0", folder->path));
        }
    }
}

/* Returns the file that it deleted, if it did. */
static const struct found *change(void)
{
    size_t choice = dice_between(0, disk.file_count > 0 ? 11 : 6);
    const struct found *file =
        choice > 6 ? &disk.files[dice_between(0, disk.file_count - 1)] : NULL;
    if (choice <= 2) {
        change_folder(any_folder());
    } else if (choice <= 6) {
        create_file(new_file_path());
    } else if (choice == 7) {
        last_bytes[number_of(file)] = text("%smore", file->bytes);
        write_bytes(file->path, O_APPEND, "more");
    } else if (choice == 8) {
        holds(chmod(file->path, file->status.st_mode ^ S_IROTH) == 0);
    } else if (choice <= 10) {
        holds(rename(file->path, new_file_path()) == 0);
    } else {
        holds(unlink(file->path) == 0);
        return file;
    }
    return NULL;
}

static void change_several(void)
{
    for (size_t left = dice_between(2, 10); left > 0; left--) {
        change();
        scan_disk();
    }
}

/* ---- Steps ---- */

static void change_one(int step, bool keeps)
{
    const struct found *deleted = change();
    bool must_stay = keeps && deleted && deleted->block && !is_named(deleted->path, "temp_*") &&
                     count_block(&disk, deleted->block) == 1;
    size_t number = deleted ? number_of(deleted) : 0;
    compare(step, keeps);
    if (must_stay && !find_number(&shown, number))
        cr_assert_fail("with PROPERTY_SEED=%lu, step %d: not kept", dice_seed(), step);
}

static void change_in_overflow(const struct mount *mount)
{
    const char *scans = watch_field("scans");
    mount_pause(mount);
    change_several();
    overflow_events("spark");
    change_several();
    mount_resume(mount);
    cr_assert_str_neq(watch_field("scans"), scans);
}

/* Each request has the daemon look at once, and so in the middle of the next change. */
static void change_under_requests(void)
{
    pid_t asker = must(fork());
    if (asker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            (void)!access("mnt/rdd/blockmgr-none", F_OK);
    }
    for (int round = 0; round < 4; round++)
        change_several();
    must(kill(asker, SIGKILL));
    process_wait(asker);
}

static void change_in_flood(const struct mount *mount)
{
    mount_pause(mount);
    for (size_t i = 0; i < disk.folder_count; i++)
        flood_with_temps(disk.folders[i].path, 40);
    change_several();
    change_several();
    mount_resume(mount);
}

static void upset(struct mount *mount, int turn)
{
    if (turn % 4 == 3) {
        change_in_overflow(mount);
        return;
    }
    change_several();
    (turn % 2 ? mount_crash : mount_stop)(mount);
    change_several();
    mount_start(mount);
}

static void run_model(const char *events, bool keeps)
{
    sh("mkdir -p spark/blockmgr-{a,b}/0a");
    struct mount *mount = watch_new("spark", events, keeps ? "keep=1h" : "");
    size_t blocks_seen = 0;
    scan_disk();
    for (int step = 1; step <= STEPS; step++) {
        if (step % STEPS_PER_UPSET == 0) {
            upset(mount, step / STEPS_PER_UPSET);
            compare(step, keeps);
        } else if (step % STEPS_PER_UPSET == STEPS_PER_UPSET / 2) {
            change_under_requests();
            compare(step, keeps);
        } else if (step % STEPS_PER_UPSET == STEPS_PER_UPSET / 4) {
            change_in_flood(mount);
            compare(step, keeps);
        } else if (dice_between(0, 1) == 0) {
            mount_pause(mount);
            change_several();
            mount_resume(mount);
            compare(step, keeps);
        } else {
            change_one(step, keeps);
        }
        blocks_seen += shown.file_count;
    }
    cr_assert(blocks_seen > STEPS, "the tree had hardly any blocks");
    long kept = strtol(watch_field("kept_blocks"), NULL, 10);
    mount_stop(mount);
    watch_await_links("spark", kept);
    sh("blockfs fsck mnt.store >&2");
}

EventsTest(watch_model, the_mount_equals_a_fresh_scan)
{
    run_model(events, false);
}

EventsTest(watch_model, and_keeps_only_whole_blocks_that_were_deleted)
{
    run_model(events, true);
}
