/* Spark's streams, written without the code under test, and decoded with it. */
#pragma once

#include "spark/formats/stream.h"

/* Starts as all zeros. The caller frees `at`. */
struct byte_array {
    uint8_t *at;
    size_t size;
    size_t capacity;
};

/* Adds `size` bytes, and returns them for the caller to fill. */
uint8_t *bytes_extend(struct byte_array *bytes, size_t size);
void bytes_add(struct byte_array *bytes, const void *more, size_t size);
void bytes_add_int64(struct byte_array *bytes, uint64_t number);
bool bytes_equal(const struct byte_array *a, const struct byte_array *b);
struct byte_array bytes_of_file(const char *path);
struct bfs_buffer *buffer_over(const struct byte_array *bytes);

/* Noise, runs and repeats, so that some blocks shrink and others do not. */
void add_random_data(struct byte_array *bytes, size_t size);

#define MAX_ENDS 4096

/* Streams end to end. Starts as all zeros, but for the codec. */
struct sample {
    enum codec codec;
    bool has_flushes; /* which end blocks early */
    struct byte_array plain;
    struct byte_array stored;
    size_t ends[MAX_ENDS]; /* the first places where a cut leaves something whole */
    size_t end_count;
};

/* Writes one more stream, of the plain bytes from `start` on. */
void sample_frame(struct sample *sample, size_t start, size_t block_size);

/* One to four streams, some of them empty, with random sizes of block. */
void sample_fill(struct sample *sample, size_t max_stream);
bool sample_may_end_at(const struct sample *sample, size_t offset);
void sample_free(struct sample *sample);

/* Detects the codec, and replaces `plain` with what comes before the end or the error. */
int decode_all(const struct byte_array *stored, struct byte_array *plain, struct damage *damage);
