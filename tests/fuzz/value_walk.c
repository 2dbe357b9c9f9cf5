/* The input is a block of serialized values. A walk stays within it, and finds only real zeros. */
#include "java/stream.h"
#include "spark/verify/checks.h"
#include "tests/fuzz/fuzz.h"

enum {
    PIECE_SIZE = 61 /* so that numbers and names often lie across two pieces */
};

static struct bytes next_piece(void *context)
{
    struct cursor *in = context;
    return take_bytes(in, in->rest.size < PIECE_SIZE ? in->rest.size : PIECE_SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over((struct bytes){data, size});
    struct cursor whole = in;
    struct value_walk walk = {.next_piece = next_piece, .context = &in};
    if (java_stream_starts(data, size))
        java_stream_check(&walk);
    else if (starts_pickles(data, size))
        walk_pickles(&walk);
    require(walk.offset <= size && (!walk.has_found_zero || data[walk.offset - 1] == 0));

    struct arena arena = {.has_failed = false};
    java_stream_take(&whole, &arena);
    arena_free(&arena);
    return 0;
}
