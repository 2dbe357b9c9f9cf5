#include "base/builder.h"
#include "base/monotonic.h"
#include "base/text.h"
#include "bench/workloads.h"
#include "spark/managers/mount_root.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <jansson.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* The root of a mount holds no files. Its shuffle directory does, at the level DISK_ONLY. */
static int make_folder(char folder[PATH_MAX], const char *directory)
{
    struct mount_root root;
    bool is_root =
        mount_root_find(directory, &root) == 0 && root.is_given_path && root.part == PART_WHOLE;
    char real[PATH_MAX];
    if (!realpath(directory, real))
        return -errno;
    int length = snprintf(folder, PATH_MAX, "%s%s/bench.XXXXXX", real, is_root ? "/shuffle" : "");
    int error = length >= PATH_MAX ? -ENAMETOOLONG : mkdtemp(folder) ? 0 : -errno;
    if (error)
        folder[0] = '\0';
    return error;
}

int trial_begin(struct trial *trial, const char *directory, const char *first_directory)
{
    int error = make_folder(trial->folder, directory);
    struct mount_root root;
    if (!error && mount_root_find(trial->folder, &root) == 0 &&
        snprintf(trial->status, PATH_MAX, "%s/.blockfs/status.json", root.path) < PATH_MAX)
        trial->holds_rdds = starts_with(trial->folder + strlen(root.path), "/rdd/");
    return error ? error : make_folder(trial->outside, first_directory);
}

/* fts lists a folder before it visits it. Some filesystems skip names while others are removed. */
static int remove_folder(char *folder)
{
    if (!folder[0])
        return 0;
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return -errno;
    int error = 0;
    for (const FTSENT *entry; !error && (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D && remove(entry->fts_path) < 0)
            error = -errno;
    fts_close(tree);
    return error;
}

int trial_end(struct trial *trial)
{
    int error = remove_folder(trial->folder);
    int later_error = remove_folder(trial->outside);
    return error ? error : later_error;
}

/* The kernel sends releases without waiting. A statfs queues behind them, so they get counted. */
static int64_t requests_so_far(const struct trial *trial)
{
    struct statvfs room;
    statvfs(trial->folder, &room);
    json_auto_t *status = trial->status[0] ? json_load_file(trial->status, 0, NULL) : NULL;
    return status ? json_integer_value(json_object_get(status, "requests")) : -1;
}

void trial_start(struct trial *trial)
{
    trial->requests = requests_so_far(trial);
    trial->seconds = monotonic_seconds();
}

void trial_stop(struct trial *trial)
{
    trial->seconds = monotonic_seconds() - trial->seconds;
    int64_t requests = requests_so_far(trial);
    trial->requests = requests < 0 ? -1 : requests - trial->requests;
}

struct block_path trial_block(const struct trial *trial, const char *folder, size_t number)
{
    struct block_path path;
    snprintf(path.text, sizeof path.text,
             trial->holds_rdds ? "%s/rdd_0_%zu" : "%s/shuffle_0_%zu_0.data", folder, number);
    return path;
}

int trial_run(const char *const argv[])
{
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status;
    return !error && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0
               ? 0
               : -ENOEXEC;
}

static int compare_doubles(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static uint64_t word_of(uint64_t seed, size_t place)
{
    return ((seed << 20) + place + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

void pattern_fill(void *pages, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)pages)[i] = word_of(seed, i);
}

bool pattern_matches(const void *pages, size_t size, uint64_t seed)
{
    uint64_t differences = 0;
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        differences |= ((const uint64_t *)pages)[i] ^ word_of(seed, i);
    return differences == 0;
}
