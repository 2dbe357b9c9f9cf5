/*
 * blockfs bench: the same workloads in several directories, side by side.
 *
 * A machine's speed drifts by more than the differences of interest. So each round visits every
 * directory, starting with a different one, and a first round that warms the caches is not counted.
 */
#include "base/json_text.h"
#include "base/progress.h"
#include "base/quantity.h"
#include "tools/cli/bench_workloads.h"
#include "tools/cli/cli.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/report.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_SIZE (UINT64_C(1) << 30)
#define DEFAULT_FILES 20000
#define DEFAULT_ROUNDS 5
#define MAX_FILES 100000000
#define MAX_ROUNDS 1000
#define MAX_GROUP_SIZE 5

extern const struct command bench_command;

static const struct column columns[] = {
    {"WORKLOAD", "workload", COLUMN_TEXT, false},
    {"MEDIAN", "median", COLUMN_NUMBER, false},
    {"MIN", "min", COLUMN_NUMBER, false},
    {"MAX", "max", COLUMN_NUMBER, false},
    {"UNIT", "unit", COLUMN_TEXT, false},
    {"RATIO", "ratio", COLUMN_DECIMAL, false},
    {"REQUESTS", "requests", COLUMN_DECIMAL, true},
    {"DIR", "dir", COLUMN_TEXT, false},
    {0},
};

static const struct group {
    const char *name;
    const struct workload *workloads;
} groups[] = {
    {"large", large_workloads}, {"small", small_workloads},     {"fsync", fsync_workloads},
    {"rsync", rsync_workloads}, {"latency", latency_workloads}, {0},
};

/* Of one group in one directory. */
struct results {
    double rates[MAX_GROUP_SIZE][MAX_ROUNDS + 1]; /* round 0 is the warm-up */
    double units[MAX_GROUP_SIZE];
    int64_t requests[MAX_GROUP_SIZE];
};

struct bench {
    struct bench_scale scale;
    size_t rounds;
    unsigned chosen_groups; /* a bit for each; none is all */
    bool json;
    bool is_busy;
    char **directories;
    size_t directory_count;
    const struct workload *workloads; /* of the group that is running */
    struct results *results;
};

static int explain_failure(const char *action, const char *directory, int error)
{
    if (error == -EINTR || interrupt_pending())
        return STATUS_FAILED;
    return cli_fail("cannot %s in %s: %s", action, directory,
                    error == -EBADMSG   ? "the bytes read are not the bytes written"
                    : error == -ENOEXEC ? "ls or rsync is missing, or has failed"
                                        : strerror(-error));
}

static int run_workloads(const struct bench *bench, struct trial *trial, size_t directory,
                         size_t round)
{
    struct results *results = &bench->results[directory];
    for (size_t i = 0; bench->workloads[i].name; i++) {
        const struct workload *workload = &bench->workloads[i];
        progress_show("Round %zu of %zu, directory %zu of %zu: %s", round, bench->rounds,
                      directory + 1, bench->directory_count, workload->name);
        int error = workload->measure(trial, &results->units[i]);
        if (error < 0)
            return explain_failure(workload->name, bench->directories[directory], error);
        results->rates[i][round] = results->units[i] / trial->seconds;
        results->requests[i] = trial->requests;
    }
    return STATUS_DONE;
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

static int run_trial(const struct bench *bench, size_t directory, size_t round)
{
    const char *path = bench->directories[directory];
    struct trial trial = {.scale = bench->scale};
    let_settle(bench);
    int error = trial_begin(&trial, path, bench->directories[0]);
    int status = error ? explain_failure("write", path, error)
                       : run_workloads(bench, &trial, directory, round);
    error = trial_end(&trial);
    return error ? explain_failure("clean up", path, error) : status;
}

static int run_rounds(const struct bench *bench)
{
    for (size_t round = 0; round <= bench->rounds; round++)
        for (size_t turn = 0; turn < bench->directory_count; turn++)
            if (run_trial(bench, (round + turn) % bench->directory_count, round) != STATUS_DONE)
                return STATUS_FAILED;
    return STATUS_DONE;
}

struct spread {
    double min;
    double median;
    double max;
};

static struct spread spread_of(const struct bench *bench, size_t directory, size_t workload)
{
    double sorted[MAX_ROUNDS];
    size_t count = bench->rounds;
    memcpy(sorted, bench->results[directory].rates[workload] + 1, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    return (struct spread){.min = sorted[0],
                           .median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                           .max = sorted[count - 1]};
}

static json_t *result_row(const struct bench *bench, size_t directory, size_t workload)
{
    const struct results *results = &bench->results[directory];
    struct spread spread = spread_of(bench, directory, workload);
    double requests = (double)results->requests[workload] / results->units[workload];
    /* clang-format off */
    return json_pack("{ss so sI sI sI sI ss sf sf sf sf sf so}",
                     "workload", bench->workloads[workload].name,
                     "dir", json_text(bench->directories[directory]),
                     "size", (json_int_t)bench->scale.size,
                     "files", (json_int_t)bench->scale.files,
                     "clients", (json_int_t)bench->scale.clients,
                     "rounds", (json_int_t)bench->rounds,
                     "unit", bench->workloads[workload].unit,
                     "count", results->units[workload],
                     "median", spread.median,
                     "min", spread.min,
                     "max", spread.max,
                     "ratio", spread.median / spread_of(bench, 0, workload).median,
                     "requests", requests < 0 ? json_null() : json_real(requests));
    /* clang-format on */
}

static int run_group(struct bench *bench, const struct group *group, struct report *report)
{
    bench->workloads = group->workloads;
    int status = run_rounds(bench);
    progress_clear();
    for (size_t workload = 0; status == STATUS_DONE && group->workloads[workload].name; workload++)
        for (size_t directory = 0; directory < bench->directory_count; directory++)
            report_add(report, result_row(bench, directory, workload));
    return status;
}

static int measure(struct bench *bench)
{
    bench->results = calloc(bench->directory_count, sizeof *bench->results);
    if (!bench->results)
        return cli_fail("out of memory");
    interrupt_defer();
    struct report report = report_start(columns, bench->json);
    int error = bench->is_busy ? busy_loops_start() : 0;
    int status =
        error ? cli_fail("cannot start the busy loops: %s", strerror(-error)) : STATUS_DONE;
    for (unsigned i = 0; groups[i].name && status == STATUS_DONE; i++)
        if (!bench->chosen_groups || bench->chosen_groups & 1U << i)
            status = run_group(bench, &groups[i], &report);
    status = report_finish(&report, status);
    free(bench->results);
    interrupt_deliver();
    return status;
}

static int set_size(struct bench *bench, const char *text)
{
    int error = quantity_parse_size(text, &bench->scale.size);
    if (error == -EDOM)
        return cli_usage(&bench_command, "--size '%s' needs a unit: add B, K, M or G", text);
    if (error == 0 && bench->scale.size > 0)
        return CLI_PROCEED;
    return cli_usage(&bench_command, "--size takes a size above zero, such as 256M, not '%s'",
                     text);
}

static int set_count(size_t *count, const char *option, long long most)
{
    const char *problem;
    *count = (size_t)strtonum(optarg, 1, most, &problem);
    if (!problem)
        return CLI_PROCEED;
    return cli_usage(&bench_command, "%s takes a number from 1 to %lld, not '%s'", option, most,
                     optarg);
}

static int choose_group(struct bench *bench, const char *name)
{
    for (unsigned i = 0; groups[i].name; i++) {
        if (strcmp(groups[i].name, name) == 0) {
            bench->chosen_groups |= 1U << i;
            return CLI_PROCEED;
        }
    }
    return cli_usage(&bench_command, "--only takes large, small, fsync, rsync or latency, not '%s'",
                     name);
}

static int apply_option(struct bench *bench, int option, char **argv)
{
    switch (option) {
    case 's':
        return set_size(bench, optarg);
    case 'r':
        return set_count(&bench->rounds, "--rounds", MAX_ROUNDS);
    case 'f':
        return set_count(&bench->scale.files, "--files", MAX_FILES);
    case 'c':
        return set_count(&bench->scale.clients, "--clients", BENCH_MAX_CLIENTS);
    case 'o':
        return choose_group(bench, optarg);
    case 'b':
        bench->is_busy = true;
        return CLI_PROCEED;
    case 'j':
        bench->json = true;
        return CLI_PROCEED;
    case 'h':
        return cli_help(&bench_command);
    default:
        return cli_bad_option(&bench_command, argv);
    }
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"size", required_argument, NULL, 's'},
        {"rounds", required_argument, NULL, 'r'},
        {"files", required_argument, NULL, 'f'},
        {"clients", required_argument, NULL, 'c'},
        {"only", required_argument, NULL, 'o'},
        {"json", no_argument, NULL, 'j'},
        {"busy", no_argument, NULL, 'b'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct bench bench = {.scale = {DEFAULT_SIZE, DEFAULT_FILES, 1}, .rounds = DEFAULT_ROUNDS};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        int status = apply_option(&bench, option, argv);
        if (status != CLI_PROCEED)
            return status;
    }
    if (optind == argc)
        return cli_usage(&bench_command, "bench needs at least one directory");
    for (int i = optind; i < argc; i++)
        if (argv[i][0] == '\0')
            return cli_usage(&bench_command, "the name of a directory is empty");
    bench.directories = argv + optind;
    bench.directory_count = (size_t)(argc - optind);
    return measure(&bench);
}

const struct command bench_command = {
    .name = "bench",
    .summary = "run the same workloads in several directories, side by side",
    .help =
        "Usage: blockfs bench [OPTION...] DIR...\n"
        "\n"
        "Compares the speed of directories, such as a plain one and a mount. Each round runs\n"
        "the same workloads in every DIR and checks what it reads; one more round warms up.\n"
        "It prints each median, the least and the most, the ratio to the first DIR's median,\n"
        "and on a mount how many FUSE requests each unit of work took.\n"
        "\n"
        "Given the root of a mount, it works in MNT/shuffle, which is on disk. To measure\n"
        "blocks in memory, give MNT/rdd. Do not mount with -f from the same terminal: the\n"
        "daemon would then share one slice of the CPU with the benchmark.\n"
        "\n"
        "Groups of workloads:\n"
        "  large    write one block in steps of 1 MiB; read it whole, in random pieces of\n"
        "           4 KiB, and by reducer; write it in steps of 32 KiB\n"
        "  small    create, list and stat, open and read, ls -l and remove blocks of 4 KiB\n"
        "  fsync    create and fsync a tenth of --files blocks, on 8 threads\n"
        "  rsync    copy a tenth of --files blocks of 256 KiB from the first DIR, and back\n"
        "  latency  create, stat and remove a block, pausing 1 ms before each call. The\n"
        "           result is in calls per second, at the median time of a call\n"
        "\n"
        "Options:\n"
        "  --only GROUP  just this group; may be repeated\n"
        "  --size SIZE   the size of the large block (1G)\n"
        "  --files N     how many small blocks (20000)\n"
        "  --clients N   how many threads create, open and remove the small blocks (1)\n"
        "  --rounds N    from 1 to 1000 (5)\n"
        "  --busy        compete for the CPU meanwhile, with two busy loops for each core\n"
        "  --json        one object per workload and DIR: workload, dir, size, files, clients,\n"
        "                rounds, unit, count, median, min, max, ratio, requests\n"
        "  -h, --help    show this help\n"
        "\n"
        "Example:\n"
        "  blockfs bench --only small /var/tmp /mnt/blocks /mnt/blocks/rdd\n",
    .run = run,
};
