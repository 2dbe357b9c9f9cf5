#include "tests/core/live_app.h"

#include "base/error.h"

struct mock *mock;
struct live_settings settings;
struct builder fetched;

static struct live_app *app;
static struct live_listing listing;
static struct error_catch catcher;

static void close_app(void)
{
    live_listing_free(&listing);
    live_close(app);
    app = NULL;
}

void live_test_begin(void)
{
    mock = mock_start();
}

void live_test_end(void)
{
    close_app();
    builder_free(&fetched);
    scratch_remove();
}

static void begin_call(void)
{
    catcher = (struct error_catch){.visit = NULL};
    error_catch(&catcher);
    fetched.size = 0;
}

static int end_call(int result)
{
    error_release(&catcher);
    return result;
}

const char *last_cause(void)
{
    return catcher.first.cause;
}

int try_open(const char *url)
{
    close_app();
    begin_call();
    return end_call(live_open(url, &settings, &app));
}

struct live_app *open_app(const char *url)
{
    cr_assert(try_open(url) == 0, "%s: %s", url, last_cause());
    return app;
}

int try_list(unsigned types, int64_t id)
{
    live_listing_free(&listing);
    begin_call();
    return end_call(live_list(app, (struct live_wish){types, id}, &listing));
}

const struct live_listing *list_app(unsigned types, int64_t id)
{
    cr_assert(try_list(types, id) == 0, "%s", last_cause());
    return &listing;
}

static int ignore_size(void *context, uint64_t size)
{
    (void)context;
    (void)size;
    return 0;
}

static int append(void *builder, struct bytes bytes)
{
    put_bytes(builder, bytes.start, bytes.size);
    return 0;
}

static const struct live_sink into_fetched = {ignore_size, append, &fetched};

int try_fetch(const char *block)
{
    for (size_t i = 0; i < listing.block_count; i++) {
        char name[BFS_NAME_MAX + 1];
        live_block_name(&listing.blocks[i], name);
        if (strcmp(name, block) != 0)
            continue;
        begin_call();
        return end_call(live_fetch_block(app, &listing.blocks[i], into_fetched));
    }
    cr_assert_fail("%s is not listed", block);
    return 0;
}

int try_fetch_map(const struct live_shuffle *shuffle, size_t map, bool is_one_batch)
{
    struct live_segments all = {shuffle->id, shuffle->reducers, &shuffle->maps[map],
                                .end = shuffle->reducers, .is_one_batch = is_one_batch};
    begin_call();
    return end_call(live_fetch_segments(app, &all, into_fetched));
}
