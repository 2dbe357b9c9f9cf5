#include "fs/session/meter.h"

#include "base/monotonic.h"

#include <errno.h>
#include <linux/fuse.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#define FIRST_BOUND_NANOSECONDS 10000

/* clang-format off */
static const char *const names[METER_OPCODES] = {
    [0] = "other", [FUSE_LOOKUP] = "lookup", [FUSE_FORGET] = "forget", [FUSE_GETATTR] = "getattr",
    [FUSE_SETATTR] = "setattr", [FUSE_READLINK] = "readlink", [FUSE_SYMLINK] = "symlink",
    [FUSE_MKNOD] = "mknod", [FUSE_MKDIR] = "mkdir", [FUSE_UNLINK] = "unlink",
    [FUSE_RMDIR] = "rmdir", [FUSE_RENAME] = "rename", [FUSE_LINK] = "link", [FUSE_OPEN] = "open",
    [FUSE_READ] = "read", [FUSE_WRITE] = "write", [FUSE_STATFS] = "statfs",
    [FUSE_RELEASE] = "release", [FUSE_FSYNC] = "fsync", [FUSE_SETXATTR] = "setxattr",
    [FUSE_GETXATTR] = "getxattr", [FUSE_LISTXATTR] = "listxattr",
    [FUSE_REMOVEXATTR] = "removexattr", [FUSE_FLUSH] = "flush", [FUSE_OPENDIR] = "opendir",
    [FUSE_READDIR] = "readdir", [FUSE_RELEASEDIR] = "releasedir", [FUSE_FSYNCDIR] = "fsyncdir",
    [FUSE_CREATE] = "create", [FUSE_BATCH_FORGET] = "batch_forget", [FUSE_FALLOCATE] = "fallocate",
    [FUSE_READDIRPLUS] = "readdirplus", [FUSE_RENAME2] = "rename2", [FUSE_LSEEK] = "lseek",
};
/* clang-format on */

static _Thread_local struct timed_request {
    bool is_begun;
    bool has_failed;
    uint32_t opcode;
    uint64_t start;
} request;

void meter_begin(uint32_t opcode)
{
    request = (struct timed_request){
        .is_begun = true, .opcode = opcode, .start = (uint64_t)clock_ns(CLOCK_MONOTONIC)};
}

/* These errors are ordinary answers, such as "no such name", and do not count as failures. */
static bool is_an_answer(int error)
{
    return error == 0 || error == -ENOENT || error == -ENODATA || error == -EEXIST ||
           error == -EOPNOTSUPP || error == -ENOTEMPTY || error == -ENXIO || error == -ERANGE;
}

void meter_note_error(int error)
{
    request.has_failed = !is_an_answer(error);
}

static void add(atomic_uint_least64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

void meter_end(struct meter *meter)
{
    if (!request.is_begun)
        return;
    request.is_begun = false;
    uint64_t nanoseconds = (uint64_t)clock_ns(CLOCK_MONOTONIC) - request.start;
    struct meter_row *row = &meter->rows[meter_name(request.opcode) ? request.opcode : 0];
    size_t bucket = 0;
    for (uint64_t bound = FIRST_BOUND_NANOSECONDS;
         nanoseconds > bound && bucket < METER_BUCKETS - 1; bound *= 10)
        bucket++;
    add(&row->buckets[bucket], 1);
    add(&row->nanoseconds, nanoseconds);
    if (request.has_failed)
        add(&row->errors, 1);
}

const char *meter_name(uint32_t opcode)
{
    return opcode < METER_OPCODES ? names[opcode] : NULL;
}

uint64_t meter_total(const struct meter *meter)
{
    uint64_t count = 0;
    for (size_t i = 0; i < METER_OPCODES; i++)
        for (size_t bucket = 0; bucket < METER_BUCKETS; bucket++)
            count += meter->rows[i].buckets[bucket];
    return count;
}
