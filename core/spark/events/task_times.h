/* Sums up the tasks of a stage that reads a shuffle. All zeros has none yet. */
#pragma once

#include "base/builder.h"
#include "spark/events/history.h"

/* Why Spark kills a task whose copy was faster. Its time says nothing of its rows. */
#define LOST_TO_SPECULATION "another attempt succeeded"

struct task_times {
    struct logged_reader reader;
    struct builder successes; /* milliseconds, as int64_t; it remembers a lack of memory */
    size_t median_of;         /* how many tasks the reader's median is that of */
};

/* Any task may be the slowest. */
void task_times_add(struct task_times *times, int64_t milliseconds);

/* Only those that succeeded make the median. */
void task_times_add_success(struct task_times *times, int64_t milliseconds);

/*
 * Sets the median, and frees the times. If the stage runs again, for a few lost partitions, the
 * median stays that of the larger run. Returns false if memory was lacking.
 */
bool task_times_settle(struct task_times *times);
