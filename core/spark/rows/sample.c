#include "spark/rows/sample.h"

#include <errno.h>

enum {
    RECORDS_PER_BLOCK = 256,
    BYTES_PER_BLOCK = 64 << 10,
};

struct entry {
    size_t offset;
    size_t size;
    uint32_t reducer;
};

bool row_sample_wants(size_t count, uint64_t offset)
{
    return count < RECORDS_PER_BLOCK && offset < BYTES_PER_BLOCK;
}

int row_sample_add(struct row_sample *sample, struct bytes row, uint32_t reducer)
{
    struct entry entry = {sample->bytes.size, row.size, reducer};
    /* The extra byte gives even a row of no columns an address. */
    if (!builder_grow(&sample->bytes, row.size + 1) ||
        !builder_grow(&sample->entries, sizeof entry))
        return -ENOMEM;
    put_bytes(&sample->bytes, row.start, row.size);
    put_bytes(&sample->entries, &entry, sizeof entry);
    sample->count++;
    return 0;
}

struct sampled_row row_sample_at(const struct row_sample *sample, size_t index)
{
    const struct entry *entry = (const struct entry *)sample->entries.start + index;
    return (struct sampled_row){{sample->bytes.start + entry->offset, entry->size}, entry->reducer};
}

void row_sample_free(struct row_sample *sample)
{
    builder_free(&sample->bytes);
    builder_free(&sample->entries);
    sample->count = 0;
}
