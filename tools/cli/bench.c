/* blockfs bench: the same workloads in several directories, side by side. */
#include "bench/bench.h"

#include "base/interrupt.h"
#include "base/quantity.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"

#include <errno.h>

#define MAX_FILES 100000000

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

static struct bench bench = {.scale = {.size = UINT64_C(1) << 30, .files = 20000, .clients = 1},
                             .rounds = 5};
static bool json;

static int read_size(const char *text, void *value)
{
    uint64_t *size = value;
    int error = quantity_parse_size(text, size);
    if (error == -EDOM)
        return wrong_usage("--size '%s' needs a unit: add B, K, M or G", text);
    if (error || *size == 0)
        return wrong_usage("--size takes a size above zero, such as 256M, not '%s'", text);
    return CLI_PROCEED;
}

static int read_group(const char *name, void *groups)
{
    if (!bench_group(name))
        return wrong_usage("--only takes large, small, fsync, rsync or latency, not '%s'", name);
    *(unsigned *)groups |= bench_group(name);
    return CLI_PROCEED;
}

static void add_row(void *report, json_t *row)
{
    report_add(report, row);
}

static int run(struct words operands)
{
    for (size_t i = 0; i < operands.count; i++)
        if (operands.all[i][0] == '\0')
            return wrong_usage("the name of a directory is empty");
    struct report report = report_start(columns, json);
    struct bench request = bench;
    request.directories = operands.all;
    request.directory_count = operands.count;
    request.add_row = add_row;
    request.context = &report;
    interrupt_defer();
    int status = report_finish(&report, bench_run(&request) < 0 ? STATUS_FAILED : STATUS_DONE);
    interrupt_deliver();
    return status;
}

static const struct command_option options[] = {
    {"only", "GROUP", .read = read_group, .value = &bench.groups,
     .help = "just this group; may be repeated"},
    {"size", "SIZE", .read = read_size, .value = &bench.scale.size,
     .help = "the size of the large block (1G)"},
    {"files", "N", .number = &bench.scale.files, .least = 1, .most = MAX_FILES,
     .help = "how many small blocks (20000)"},
    {"clients", "N", .number = &bench.scale.clients, .least = 1, .most = BENCH_MAX_CLIENTS,
     .help = "how many threads create, open and remove the small blocks (1)"},
    {"rounds", "N", .number = &bench.rounds, .least = 1, .most = BENCH_MAX_ROUNDS,
     .help = "from 1 to 1000 (5)"},
    {"busy", .flag = &bench.is_busy,
     .help = "compete for the CPU meanwhile, with two busy loops for each core"},
    {"json", .flag = &json,
     .help = "one object per workload and DIR: workload, dir, size, files, clients, rounds, unit, "
             "count, median, min, max, ratio, requests"},
    {0},
};

const struct command bench_command = {
    .name = "bench",
    .summary = "run the same workloads in several directories, side by side",
    .usage = "blockfs bench [OPTION...] DIR...\n",
    .description =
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
        "           result is in calls per second, at the median time of a call\n",
    .example = "blockfs bench --only small /var/tmp /mnt/blocks /mnt/blocks/rdd\n",
    .options = options,
    .needs = "at least one directory",
    .least_operands = 1,
    .execute = run,
};
