/* The input is an event log, which is asked about tasks 0 to 15. It is also read as a plan's text.
 */
#include "spark/events/history.h"
#include "tests/fuzz/fuzz.h"

#include <blockfs/log.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SHUFFLES = 8,
    MAPS = 2
};

static void ignore(enum bfs_log_level level, const char *line)
{
    (void)level;
    (void)line;
}

static void check_exchange(const struct exchange *exchange)
{
    for (size_t i = 0; i < exchange->key_count; i++)
        for (size_t read = 0; read < exchange->keys[i].read_count; read++)
            require(exchange->keys[i].reads[read] < exchange->column_count);
}

static void read_as_log(const char *path, struct history *history)
{
    struct logged_map maps[SHUFFLES][MAPS];
    struct logged_shuffle shuffles[SHUFFLES];
    for (int i = 0; i < SHUFFLES; i++) {
        for (int map = 0; map < MAPS; map++)
            maps[i][map] = (struct logged_map){i * MAPS + map, .bytes = UINT64_MAX};
        shuffles[i] = (struct logged_shuffle){maps[i], .map_count = MAPS};
    }
    history->shuffles = shuffles;
    history->wants_readers = true;
    history->shuffle_count = SHUFFLES;
    struct event_logs logs = {.first = NULL};
    require(event_logs_find(path, &logs) == 0);
    history_read(history, &logs);
    for (int i = 0; i < SHUFFLES; i++) {
        check_exchange(&shuffles[i].exchange);
        require(!maps[i][0].is_replaced || !maps[i][1].is_replaced);
    }
    history->shuffles = NULL;
    arena_free(&logs.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bfs_log_set_handler(ignore);
    int fd = memfd_create("log", 0);
    require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct history history = {0};
    read_as_log(path, &history);
    close(fd);

    char *node = arena_copy(&history.arena, data, size);
    char *plan = node + strcspn(node, "\n");
    if (*plan)
        *plan++ = '\0';
    struct exchange exchange;
    exchange_parse(node, plan, &history.arena, &exchange);
    check_exchange(&exchange);
    arena_free(&history.arena);
    return 0;
}
