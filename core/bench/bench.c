#include "bench/bench.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/json_tree.h"
#include "base/progress.h"
#include "bench/workloads.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_GROUP_SIZE 5

static const struct group {
    const char *name;
    const struct workload *workloads;
} groups[] = {
    {"large", large_workloads}, {"small", small_workloads},     {"fsync", fsync_workloads},
    {"rsync", rsync_workloads}, {"latency", latency_workloads}, {0},
};

/* Of one group in one directory. */
struct results {
    double rates[MAX_GROUP_SIZE][BENCH_MAX_ROUNDS + 1]; /* round 0 is the warm-up */
    double units[MAX_GROUP_SIZE];
    int64_t requests[MAX_GROUP_SIZE];
};

struct group_run {
    const struct bench *bench;
    const struct workload *workloads;
    struct results *results; /* one for each directory */
};

static int explain_failure(const char *action, const char *directory, int error)
{
    if (error == -EINTR || interrupt_pending())
        return -EINTR;
    return error_explain(error, "cannot %s in %s: %s", action, directory,
                         error == -EBADMSG   ? "the bytes read are not the bytes written"
                         : error == -ENOEXEC ? "ls or rsync is missing, or has failed"
                                             : strerror(-error));
}

static int run_workloads(const struct group_run *run, struct trial *trial, size_t directory,
                         size_t round)
{
    const struct bench *bench = run->bench;
    struct results *results = &run->results[directory];
    for (size_t i = 0; run->workloads[i].name; i++) {
        const struct workload *workload = &run->workloads[i];
        progress_show("Round %zu of %zu, directory %zu of %zu: %s", round, (size_t)bench->rounds,
                      directory + 1, bench->directory_count, workload->name);
        int error = workload->measure(trial, &results->units[i]);
        if (error < 0)
            return explain_failure(workload->name, bench->directories[directory], error);
        results->rates[i][round] = results->units[i] / trial->seconds;
        results->requests[i] = trial->requests;
    }
    return 0;
}

/* Lets the writeback of one directory's trial finish, so that it does not slow the next one's. */
static void let_settle(const struct bench *bench)
{
    enum {
        MICROSECONDS_PER_FILE = 50,
        LONGEST_PAUSE = 1000 * 1000
    };
    size_t pause = bench->scale.files * MICROSECONDS_PER_FILE;
    usleep(pause < LONGEST_PAUSE ? (useconds_t)pause : LONGEST_PAUSE);
    int fd = open(bench->directories[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && pause >= LONGEST_PAUSE)
        syncfs(fd);
    if (fd >= 0)
        close(fd);
}

static int run_trial(const struct group_run *run, size_t directory, size_t round)
{
    const struct bench *bench = run->bench;
    const char *path = bench->directories[directory];
    struct trial trial = {.scale = bench->scale};
    let_settle(bench);
    int error = trial_begin(&trial, path, bench->directories[0]);
    int result = error ? explain_failure("write", path, error)
                       : run_workloads(run, &trial, directory, round);
    error = trial_end(&trial);
    return error ? explain_failure("clean up", path, error) : result;
}

static int run_rounds(const struct group_run *run)
{
    size_t count = run->bench->directory_count;
    int error = 0;
    for (size_t round = 0; round <= (size_t)run->bench->rounds && !error; round++)
        for (size_t turn = 0; turn < count && !error; turn++)
            error = run_trial(run, (round + turn) % count, round);
    return error;
}

static json_t *result_row(const struct group_run *run, size_t directory, size_t workload)
{
    const struct bench *bench = run->bench;
    struct results *results = &run->results[directory];
    double *rates = results->rates[workload] + 1;
    double median = median_of(rates, bench->rounds);
    double first_median = median_of(run->results[0].rates[workload] + 1, bench->rounds);
    double requests = (double)results->requests[workload] / results->units[workload];
    /* clang-format off */
    return json_pack("{ss so sI sI sI sI ss sf sf sf sf sf so}",
                     "workload", run->workloads[workload].name,
                     "dir", json_text(bench->directories[directory]),
                     "size", (json_int_t)bench->scale.size,
                     "files", (json_int_t)bench->scale.files,
                     "clients", (json_int_t)bench->scale.clients,
                     "rounds", (json_int_t)bench->rounds,
                     "unit", run->workloads[workload].unit,
                     "count", results->units[workload],
                     "median", median,
                     "min", rates[0],
                     "max", rates[bench->rounds - 1],
                     "ratio", median / first_median,
                     "requests", requests < 0 ? json_null() : json_real(requests));
    /* clang-format on */
}

static int run_group(const struct group_run *run)
{
    int error = run_rounds(run);
    progress_clear();
    for (size_t workload = 0; !error && run->workloads[workload].name; workload++)
        for (size_t directory = 0; directory < run->bench->directory_count; directory++)
            run->bench->add_row(run->bench->context, result_row(run, directory, workload));
    return error;
}

static void *keep_busy(void *unused)
{
    for (volatile bool is_busy = true; is_busy;)
        ;
    return unused;
}

static int busy_loops_start(void)
{
    cpu_set_t cores;
    int error = sched_getaffinity(0, sizeof cores, &cores) == 0 ? 0 : -errno;
    for (int i = 0; !error && i < 2 * CPU_COUNT(&cores); i++) {
        pthread_t thread;
        error = -pthread_create(&thread, NULL, keep_busy, NULL);
        if (!error)
            pthread_detach(thread);
    }
    return error;
}

unsigned bench_group(const char *name)
{
    for (unsigned i = 0; groups[i].name; i++)
        if (strcmp(groups[i].name, name) == 0)
            return 1U << i;
    return 0;
}

int bench_run(const struct bench *bench)
{
    int error = bench->is_busy ? busy_loops_start() : 0;
    if (error)
        return error_with_errno(error, "cannot start the busy loops");
    struct results *results = calloc(bench->directory_count, sizeof *results);
    if (!results)
        return error_explain(-ENOMEM, "out of memory");
    for (unsigned i = 0; groups[i].name && !error; i++)
        if (!bench->groups || bench->groups & 1U << i)
            error = run_group(&(struct group_run){bench, groups[i].workloads, results});
    free(results);
    return error;
}
