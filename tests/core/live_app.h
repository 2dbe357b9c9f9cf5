/* A mock application and its client, for the tests of core/spark/live. Errors fail the test. */
#pragma once

#include "spark/live/live.h"
#include "tests/support/files.h"
#include "tests/support/mock_application.h"
#include "tests/support/scratch.h"
#include "tests/support/text.h"

#define CACHE_SAMPLES FIXTURES_DIR "/spark/cache/blockmgr"
#define SHUFFLE_SAMPLES FIXTURES_DIR "/spark/lz4/blockmgr"

/* These live from live_test_begin() to live_test_end(), which are a suite's .init and .fini. */
extern struct mock *mock;
extern struct live_settings settings;

void live_test_begin(void);
void live_test_end(void);

/* Each closes the application that was open before, and frees its listing. */
int try_open(const char *url);
struct live_app *open_app(const char *url);

/* Each replaces the listing before. `types` is a set of 1 << enum bfs_block_type. */
int try_list(unsigned types, int64_t id);
const struct live_listing *list_app(unsigned types, int64_t id);

/* Fetch what the last listing has. The bytes replace those in `fetched`. */
extern struct builder fetched;
int try_fetch(const char *block);
int try_fetch_map(const struct live_shuffle *shuffle, size_t map, bool is_one_batch);

/* The message of the last call above, or "" if it raised none. */
const char *last_cause(void);

#define assert_refused(call, code, words)     \
    do {                                      \
        assert_number(call, code);            \
        assert_contains(last_cause(), words); \
    } while (0)

enum {
    RDDS = 1U << BFS_TYPE_RDD,
    BROADCASTS = 1U << BFS_TYPE_BROADCAST,
    SHUFFLES = 1U << BFS_TYPE_SHUFFLE
};
