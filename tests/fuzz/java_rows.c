/* The input is a block in Java serialization. Its lines are JSON, however its bytes come in. */
#include "tests/support/java_rows.h"
#include "java/stream.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>

enum {
    LIMIT = 1 << 20
};

/* Outside strings, brackets match. jansson would refuse lone surrogates and large numbers. */
static void check_lines(struct bytes lines)
{
    long depth = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < lines.size; i++) {
        uint8_t byte = lines.start[i];
        require(byte >= ' ' || (byte == '\n' && depth == 0 && !is_quoted));
        i += is_quoted && byte == '\\';
        is_quoted ^= byte == '"';
        if (!is_quoted)
            depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        require(depth >= 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum bfs_block_kind kinds[] = {BFS_KIND_RDD, BFS_KIND_SHUFFLE, BFS_KIND_BROADCAST};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && java_stream_starts(data, size); i++) {
        struct java_rows whole = {{data, size}, kinds[i], ROWS_AND_SECRETS, size, .limit = LIMIT};
        struct java_rows pieces = whole;
        pieces.piece_size = 7;
        int error = java_rows_read(&whole);
        int other_error = java_rows_read(&pieces);
        check_lines(built(&whole.lines));
        if (error != -ENOMEM && other_error != -ENOMEM)
            require(error == other_error && bytes_equal(built(&whole.lines), built(&pieces.lines)));
        builder_free(&whole.lines);
        builder_free(&pieces.lines);
    }
    return 0;
}
