/*
 * Workloads on many blocks. Each block's bytes follow from its number, and every read checks them.
 */
#include "base/file_io.h"
#include "base/interrupt.h"
#include "base/monotonic.h"
#include "bench/workloads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SYNCING_CLIENTS = 8,
    LATENCY_SAMPLES = 301,
    PAUSE_MICROSECONDS = 1000,
    SIGNAL_CHECK_INTERVAL = 256,
    COPIED_BLOCK_SIZE = 256 * 1024
};

/* The same step for each of `count` blocks, shared among threads. */
struct block_loop {
    int (*step)(const struct block_loop *loop, const char *path, size_t number);
    const char *folder;
    size_t count;
    size_t block_size;
    size_t clients;
    bool should_sync;
};

struct client {
    const struct trial *trial;
    const struct block_loop *loop;
    pthread_t thread;
    size_t first;
    int error;
};

static int create_one(const struct block_loop *loop, const char *path, size_t number)
{
    uint64_t bytes[COPIED_BLOCK_SIZE / sizeof(uint64_t)];
    pattern_fill(bytes, loop->block_size, number);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    int error = write_fully(fd, bytes, loop->block_size);
    if (!error && loop->should_sync && fsync(fd) != 0)
        error = -errno;
    return close(fd) != 0 && !error ? -errno : error;
}

static int read_one(const struct block_loop *loop, const char *path, size_t number)
{
    uint64_t bytes[COPIED_BLOCK_SIZE / sizeof(uint64_t)];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ssize_t size = read_fully(fd, bytes, loop->block_size);
    close(fd);
    if (size < 0)
        return (int)size;
    return (size_t)size == loop->block_size && pattern_matches(bytes, loop->block_size, number)
               ? 0
               : -EBADMSG;
}

static int remove_one(const struct block_loop *loop, const char *path, size_t number)
{
    (void)loop;
    (void)number;
    return unlink(path) == 0 ? 0 : -errno;
}

static void *run_client(void *context)
{
    struct client *client = context;
    const struct block_loop *loop = client->loop;
    for (size_t i = client->first; i < loop->count && !client->error; i += loop->clients)
        client->error = i % SIGNAL_CHECK_INTERVAL == 0 && interrupt_pending()
                            ? -EINTR
                            : loop->step(loop, trial_block(client->trial, loop->folder, i).text, i);
    return NULL;
}

static int run_task(const struct trial *trial, struct block_loop loop)
{
    struct client clients[BENCH_MAX_CLIENTS];
    int error = 0;
    size_t started = 0;
    while (started < loop.clients && !error) {
        clients[started] = (struct client){.trial = trial, .loop = &loop, .first = started};
        error = -pthread_create(&clients[started].thread, NULL, run_client, &clients[started]);
        started += !error;
    }
    for (size_t i = 0; i < started; i++) {
        pthread_join(clients[i].thread, NULL);
        error = error ? error : clients[i].error;
    }
    return error;
}

static int time_task(struct trial *trial, struct block_loop loop, double *files)
{
    *files = (double)loop.count;
    trial_start(trial);
    int error = run_task(trial, loop);
    trial_stop(trial);
    return error;
}

static struct block_loop small_task(const struct trial *trial,
                                    int (*step)(const struct block_loop *, const char *, size_t))
{
    return (struct block_loop){step,       trial->folder,        trial->scale.files,
                               BENCH_PAGE, trial->scale.clients, false};
}

static int measure_create(struct trial *trial, double *files)
{
    return time_task(trial, small_task(trial, create_one), files);
}

static int measure_open(struct trial *trial, double *files)
{
    return time_task(trial, small_task(trial, read_one), files);
}

static int measure_remove(struct trial *trial, double *files)
{
    return time_task(trial, small_task(trial, remove_one), files);
}

static int measure_listing(struct trial *trial, double *files)
{
    size_t found = 0;
    struct stat file;
    trial_start(trial);
    DIR *folder = opendir(trial->folder);
    if (!folder)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(folder));)
        found += fstatat(dirfd(folder), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
                 S_ISREG(file.st_mode) && file.st_size == BENCH_PAGE;
    closedir(folder);
    trial_stop(trial);
    *files = (double)found;
    return (int64_t)found == trial->scale.files ? 0 : -EBADMSG;
}

static int time_program(struct trial *trial, const char *const argv[])
{
    trial_start(trial);
    int error = trial_run(argv);
    trial_stop(trial);
    return error;
}

static int measure_ls(struct trial *trial, double *files)
{
    *files = (double)trial->scale.files;
    return time_program(trial, (const char *[]){"ls", "-l", trial->folder, NULL});
}

const struct workload small_workloads[] = {
    {"create", "files/s", measure_create}, {"list", "files/s", measure_listing},
    {"open", "files/s", measure_open},     {"ls", "files/s", measure_ls},
    {"remove", "files/s", measure_remove}, {0},
};

static size_t a_tenth(const struct trial *trial)
{
    return howmany(trial->scale.files, 10);
}

static int measure_fsync(struct trial *trial, double *files)
{
    struct block_loop loop = {create_one, trial->folder,   a_tenth(trial),
                              BENCH_PAGE, SYNCING_CLIENTS, true};
    int error = time_task(trial, loop, files);
    loop.step = read_one;
    return error ? error : run_task(trial, loop);
}

const struct workload fsync_workloads[] = {{"fsync", "files/s", measure_fsync}, {0}};

static int each_copied(const struct trial *trial, const char *folder,
                       int (*step)(const struct block_loop *, const char *, size_t))
{
    return run_task(trial,
                    (struct block_loop){step, folder, a_tenth(trial), COPIED_BLOCK_SIZE, 1, false});
}

static int time_rsync(struct trial *trial, const char *from, const char *to, double *files)
{
    char contents[PATH_MAX + 1];
    snprintf(contents, sizeof contents, "%s/", from);
    *files = (double)a_tenth(trial);
    return time_program(trial, (const char *[]){"rsync", "-a", contents, to, NULL});
}

static int measure_rsync_in(struct trial *trial, double *files)
{
    int error = each_copied(trial, trial->outside, create_one);
    return error ? error : time_rsync(trial, trial->outside, trial->folder, files);
}

static int measure_rsync_out(struct trial *trial, double *files)
{
    int error = each_copied(trial, trial->outside, remove_one);
    if (!error)
        error = time_rsync(trial, trial->folder, trial->outside, files);
    return error ? error : each_copied(trial, trial->outside, read_one);
}

const struct workload rsync_workloads[] = {
    {"rsync-in", "files/s", measure_rsync_in},
    {"rsync-out", "files/s", measure_rsync_out},
    {0},
};

static int time_one_life(const struct trial *trial, size_t number, double *seconds)
{
    struct block_loop loop = small_task(trial, create_one);
    struct block_path path = trial_block(trial, trial->folder, number);
    struct stat file;
    double start = monotonic_seconds();
    int error = create_one(&loop, path.text, number);
    if (!error && (stat(path.text, &file) != 0 || unlink(path.text) != 0))
        error = -errno;
    *seconds = monotonic_seconds() - start;
    return error;
}

/*
 * The pause lets the daemon fall asleep, so each file pays for waking it. The trial is given the
 * time that it would take if every file took the median, without the pauses.
 */
static int measure_latency(struct trial *trial, double *files)
{
    double seconds[LATENCY_SAMPLES];
    size_t count = MIN(trial->scale.files, LATENCY_SAMPLES);
    trial_start(trial);
    for (size_t i = 0; i < count; i++) {
        usleep(PAUSE_MICROSECONDS);
        int error = interrupt_pending() ? -EINTR : time_one_life(trial, i, &seconds[i]);
        if (error)
            return error;
    }
    trial_stop(trial);
    *files = (double)count;
    trial->seconds = median_of(seconds, count) * *files;
    return 0;
}

const struct workload latency_workloads[] = {{"latency", "files/s", measure_latency}, {0}};
