/* One store in the scratch folder, for the suites that use the public interface of a store. */
#pragma once

#include "tests/core/captured_log.h"
#include "tests/support/files.h"
#include "tests/support/scratch.h"
#include "tests/support/text.h"

#include <blockfs/store.h>

#define MIB ((size_t)1 << 20)

/* Each test of the suite starts with an empty store that has the default limits. */
#define StoreSuite(suite) \
    TestSuite(suite, .init = store_test_begin, .fini = store_test_end, .timeout = 60)
void store_test_begin(void);
void store_test_end(void);

/* NULL while it is closed. */
extern struct bfs_store *the_store;

const char *the_store_path(void);
void close_the_store(void);
void reopen_the_store(void);
void limit_the_store(uint64_t memory_limit, uint64_t disk_limit);

/* The library call must end with `expected`: zero, or a negative errno. */
#define assert_result(call, expected)                                                          \
    do {                                                                                       \
        int result = (call);                                                                   \
        cr_assert_eq(result, expected, "%s gave %d (%s), not %s. The log:\n%s", #call, result, \
                     strerror(-result), #expected, captured_log());                            \
    } while (0)

struct bfs_block_key key_of(const char *name);

/* These return what the store does, and assert nothing, so any thread may call them. */
int put_bytes(struct bfs_block_key key, const void *bytes, size_t size,
              const struct bfs_put_options *options);
int get_error(struct bfs_block_key key);

/* All of a buffer, or of a block, with a terminator added. Valid until the test ends. */
struct block_bytes {
    const char *data;
    size_t size;
};
struct block_bytes bytes_of_buffer(const struct bfs_buffer *buffer);
struct block_bytes bytes_of_block(struct bfs_block_key key);
