#include "tests/support/mock_application.h"

#include "tests/support/files.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tests/support/text.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>

static const char *next_answer(const struct mock *mock, const char *order)
{
    char line[256];
    cr_assert(fgets(line, sizeof line, mock->answers), "the mock has failed at: %s", order);
    return text("%.*s", (int)strcspn(line, "\n"), line);
}

struct mock *mock_start(void)
{
    static int started;
    struct mock *mock = until_test_ends(calloc(1, sizeof *mock));
    int orders[2];
    int answers[2];
    must(pipe2(orders, O_CLOEXEC));
    must(pipe2(answers, O_CLOEXEC));
    mock->log = scratch_path("mock-%d.log", started++);
    process_start(
        (const char *[]){"python3", "-IS", MOCK_APPLICATION_PROGRAM, mock->log, NULL},
        (struct process_options){orders[0], answers[1], STDERR_FILENO, .death_signal = SIGKILL});
    close(orders[0]);
    close(answers[1]);
    mock->orders = fdopen(orders[1], "w");
    mock->answers = fdopen(answers[0], "r");
    cr_assert(mock->orders && mock->answers);
    mock->url = next_answer(mock, "its start");
    must(setenv("URL", mock->url, true));
    must(setenv("no_proxy", "*", true)); /* The machine's proxy cannot reach our loopback. */
    return mock;
}

void mock_order(struct mock *mock, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *order = vtext(format, arguments);
    va_end(arguments);
    fprintf(mock->orders, "%s\n", order);
    must(fflush(mock->orders));
    assert_text(next_answer(mock, order), "ok");
}

int mock_count(const struct mock *mock, const char *glob)
{
    char *rest = until_test_ends(strdup(read_file(mock->log)));
    int count = 0;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        count += fnmatch(glob, line, 0) == 0;
    return count;
}

void mock_clear_log(const struct mock *mock)
{
    must(truncate(mock->log, 0));
}
