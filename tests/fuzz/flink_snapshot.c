/*
 * The input is a _metadata file with its streams inline: the heap backend's groups, operator state
 * and connectors' splits. Every row that it gives is JSON.
 */
#include "io/scratch.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/flink_walk.h"

#include <blockfs/log.h>

static void ignore(enum bfs_log_level level, const char *line)
{
    (void)level, (void)line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *folder;
    char path[PATH_MAX];
    bfs_log_set_handler(ignore);
    require(scratch_root(&folder) == 0);
    snprintf(path, sizeof path, "%s/_metadata", folder);
    FILE *file = fopen(path, "we");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    require(!walk_snapshot(folder).has_bad_json);
    scratch_end();
    return 0;
}
