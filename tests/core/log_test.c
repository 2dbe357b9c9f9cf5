#include "base/error.h"
#include "base/log.h"
#include "tests/core/captured_log.h"
#include "tests/support/files.h"

#include <criterion/redirect.h>

TestSuite(log, .init = capture_log);

Test(log, a_failure_ends_with_its_cause)
{
    cr_assert_eq(error_with_errno(-ENOSPC, "cannot write %s", "rdd_0_0"), -ENOSPC);
    assert_text(captured_log(), "cannot write rdd_0_0: No space left on device\n");
}

Test(log, a_refusal_stands_alone)
{
    cr_assert_eq(error_explain(-EPERM, "it belongs in %s/", "rdd"), -EPERM);
    assert_text(captured_log(), "it belongs in rdd/\n");
}

Test(log, a_name_cannot_forge_a_line_or_steer_a_terminal)
{
    log_line(BFS_LOG_INFO, "%s", "a\nb\033[2J\177 \xc2\x9b \xff \xc0\x8a %n é世😀");
    assert_text(captured_log(), "a\\x0ab\\x1b[2J\\x7f \\xc2\\x9b \\xff \\xc0\\x8a %n é世😀\n");
}

Test(log, a_long_message_is_cut_but_keeps_its_cause)
{
    static char name[100000];

    memset(name, '\n', sizeof name - 1);
    error_with_errno(-EIO, "%s", name);
    assert_contains(captured_log(), "\\x0a...: Input/output error\n");
}

static void clobber_errno(enum bfs_log_level level, const char *line)
{
    (void)level;
    (void)line;
    errno = EPIPE;
}

Test(log, errno_is_left_alone)
{
    bfs_log_set_handler(clobber_errno);
    errno = EXDEV;
    error_with_errno(-EIO, "a failure");
    cr_assert_eq(errno, EXDEV);
}

Test(log, the_default_is_standard_error)
{
    cr_redirect_stderr();
    bfs_log_set_handler(NULL);
    log_line(BFS_LOG_WARNING, "low on %s", "space");
    cr_assert_stderr_eq_str("blockfs: warning: low on space\n");
}
