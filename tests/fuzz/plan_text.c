/* The input is a formatted plan, whose nodes are asked for their columns; and an event log. */
#include "spark/events/logged_columns.h"
#include "spark/events/plan_columns.h"
#include "tests/fuzz/fuzz.h"

#include <blockfs/log.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_NODES = 8
};

static void ignore(enum bfs_log_level level, const char *line)
{
    (void)level;
    (void)line;
}

static void read_as_plan(struct bytes text, struct arena *arena)
{
    const struct plan_node *node = plan_parse(text, arena);
    for (int i = 0; node && i < MOST_NODES; i++, node = node->next) {
        struct candidates candidates = {.count = 0};
        candidates_add(&candidates, node, PLAN_OUTPUT);
        candidates_add(&candidates, node, PLAN_OUTPUT);
        require(!candidates.disagree);
        struct known_columns columns;
        candidates_conclude(&candidates, arena, &columns);
        arena_free(&candidates.arena);
    }
}

static void read_as_log(struct bytes text, struct arena *arena)
{
    int fd = memfd_create("log", 0);
    require(fd >= 0 && write(fd, text.start, text.size) == (ssize_t)text.size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    const char *names[] = {"rdd_94_0", "rdd_212_0", "broadcast_1"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct block_clues block = {.app = NULL};
        struct known_columns columns;
        require(bfs_block_id_of_file(names[i], &block.id));
        require(logged_columns_find(path, &block, arena, &columns) == 0 || columns.count == 0);
    }
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bfs_log_set_handler(ignore);
    struct arena arena = {.allocations = NULL};
    (size > 0 && data[0] == '{' ? read_as_log : read_as_plan)((struct bytes){data, size}, &arena);
    arena_free(&arena);
    return 0;
}
