/*
 * A mock of a running Spark application, on loopback. mock_application.py lists its orders, and the
 * lines of its log. It ends with the test's process. Errors fail the test.
 */
#pragma once

#include <stdio.h>

struct mock {
    const char *url; /* of its UI, without a final slash */
    const char *log; /* the file with a line for each request */
    FILE *orders, *answers;
};

/* It starts without blocks. Also sets $URL, for the test's commands. */
struct mock *mock_start(void);

/* Gives one order, from a printf format, and waits until it holds. */
void mock_order(struct mock *mock, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* How many lines of the log match a glob. */
int mock_count(const struct mock *mock, const char *glob);

void mock_clear_log(const struct mock *mock);
