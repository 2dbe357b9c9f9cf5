/* The checkpoints of Spark's streaming queries, as words for sh(), and copies of them to harm. */
#pragma once

#include "tests/mount/state.h"

#define CHECKPOINTS "\"$STATES\"/../spark-state/"
#define AGGREGATE CHECKPOINTS "aggregate"
#define COLLECTED CHECKPOINTS "collected"
#define VARIABLES CHECKPOINTS "variables-ids"
#define SESSIONS CHECKPOINTS "sessions-changelog"
#define WINDOWS CHECKPOINTS "windows-zstd"

static inline void copy(const char *checkpoint)
{
    sh("rm -rf copy; cp -r %s copy; chmod -R u+w copy", checkpoint);
}

/* As a copy from S3 would be, for Spark 3.5. */
static inline void copy_without_checksums(const char *checkpoint)
{
    copy(checkpoint);
    sh("find copy -name '*.crc' -delete");
}

static inline void assert_refused(const char *cause)
{
    assert_contains(sh_fails(1, "blockfs state list copy"), cause);
    assert_contains(sh_fails(1, "blockfs state dump copy"), cause);
    struct outcome check = sh_try("blockfs state check copy");
    assert_number(check.status, 1);
    assert_contains(check.out, cause);
}
