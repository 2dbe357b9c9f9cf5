/* The input is a name. Whatever parses has a canonical name, which parses to the same. */
#include "spark/formats/index.h"
#include "spark/formats/pieces.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <string.h>

static void check_canonical_name(const struct bfs_block_id *id)
{
    char name[BFS_NAME_MAX + 1];
    int length = bfs_block_id_print(id, name, sizeof name);
    if (length == -ENAMETOOLONG) /* a lenient spelling can be the shorter one */
        return;
    require(length > 0 && (size_t)length == strlen(name));

    struct bfs_block_id again;
    char printed_again[BFS_NAME_MAX + 1];
    bool is_file = bfs_block_id_of_file(name, &again);
    require(is_file == !strchr(name, '/'));
    require(is_file || bfs_block_id_parse(name, &again) == 0);
    require(bfs_block_id_print(&again, printed_again, sizeof printed_again) == length);
    require(strcmp(name, printed_again) == 0);
}

static void check_file(const char *name, const struct bfs_block_id *id)
{
    char printed[BFS_NAME_MAX + 1];
    require(bfs_block_id_print(id, printed, sizeof printed) > 0 && strcmp(printed, name) == 0);
    require(piece_number(id) < 0 || bfs_block_id_is_broadcast(id));

    struct range_address source;
    struct bfs_block_id file;
    if (range_address_of(id, "app-1", &source) < 0)
        return;
    require(source.first < source.end);
    require(bfs_block_id_of_file(source.index_name, &file));
    require(bfs_block_id_of_file(source.data_name, &file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = strndup((const char *)data, size);
    struct bfs_block_id id;
    require(name);
    require(bfs_block_subdir(name) < BFS_SUBDIR_COUNT);
    if (bfs_block_id_parse(name, &id) == 0)
        check_canonical_name(&id);
    if (bfs_block_id_of_file(name, &id))
        check_file(name, &id);
    if (bfs_block_id_of_pending_file(name, &id))
        check_canonical_name(&id);
    free(name);
    return 0;
}
