#include "spark/events/task_times.h"

#include <stdlib.h>
#include <sys/param.h>

void task_times_add(struct task_times *times, int64_t milliseconds)
{
    times->reader.slowest_seconds = MAX(times->reader.slowest_seconds, (double)milliseconds / 1000);
}

void task_times_add_success(struct task_times *times, int64_t milliseconds)
{
    if (milliseconds >= 0)
        put_bytes(&times->successes, &milliseconds, sizeof milliseconds);
}

static int compare_times(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

bool task_times_settle(struct task_times *times)
{
    int64_t *all = (int64_t *)times->successes.start;
    size_t count = times->successes.size / sizeof *all;
    bool is_whole = !times->successes.has_failed;
    if (count > times->median_of) {
        qsort(all, count, sizeof *all, compare_times);
        size_t upper = count / 2;
        size_t lower = count - 1 - upper;
        times->reader.median_seconds = ((double)all[lower] + (double)all[upper]) / 2000;
        times->median_of = count;
    }
    builder_free(&times->successes);
    return is_whole;
}
