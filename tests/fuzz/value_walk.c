/* The input is a block of serialized values. A walk stays within it, and finds only real zeros. */
#include "spark/verify/java_walk.h"
#include "spark/verify/pickle_walk.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bfs_buffer *stored;
    struct value_walk walk = {.decoder = decoder_new()};
    require(walk.decoder && bfs_buffer_borrow(data, size, &stored) == 0);
    decoder_start(walk.decoder, stored, CODEC_NONE, 0);
    if (starts_java_stream(data, size))
        walk_java_stream(&walk);
    else if (starts_pickles(data, size))
        walk_pickles(&walk);
    require(walk.offset <= size && (!walk.has_found_zero || data[walk.offset - 1] == 0));
    decoder_free(walk.decoder);
    bfs_buffer_free(stored);
    return 0;
}
