/*
 * A failing disk or a power cut leaves zeros in a file. Where no checksum covers them, they pass
 * for data unless the format rules them out. They can be data: Kryo writes a null as one zero.
 */
#ifndef BLOCKFS_SPARK_VERIFY_ZEROS_H
#define BLOCKFS_SPARK_VERIFY_ZEROS_H

#include "spark/verify/checks.h"

enum stream_state {
    STREAM_DECODES, /* as does any that has no codec */
    STREAM_FAILS,   /* though its codec is certain */
    STREAM_PIECE    /* of a broadcast that has other pieces only in memory */
};

/* A block, or a segment of one. All is borrowed. */
struct zero_search {
    const struct found_block *file;
    const struct bfs_buffer *stored;
    enum codec codec;
    enum stream_state state;
};

struct zero_finding {
    struct damage damage; /* its `problem` is NULL if there is no finding */
    const char *causes;
};

/*
 * Uses the verifier's decoder. Of zeros that may be data, it makes a note in the verifier's
 * verdict. Fails as the buffer does.
 */
int zeros_find(struct verifier *verifier, struct zero_search search, struct zero_finding *finding);

#endif
