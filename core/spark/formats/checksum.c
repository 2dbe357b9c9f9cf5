#include "spark/formats/checksum.h"

#include <errno.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <strings.h>
#include <sys/param.h>

const char *checksum_name(enum checksum_algorithm algorithm)
{
    static const char *const names[CHECKSUM_ALGORITHM_COUNT] = {"ADLER32", "CRC32", "CRC32C"};
    return names[algorithm];
}

bool checksum_named(const char *name, enum checksum_algorithm *algorithm)
{
    for (*algorithm = 0; *algorithm < CHECKSUM_ALGORITHM_COUNT; ++*algorithm)
        if (strcasecmp(name, checksum_name(*algorithm)) == 0)
            return true;
    return false;
}

static uint32_t extend(enum checksum_algorithm algorithm, uint32_t sum, uint8_t *bytes, size_t size)
{
    switch (algorithm) {
    case CHECKSUM_ADLER32:
        return isal_adler32(sum, bytes, size);
    case CHECKSUM_CRC32:
        return crc32_gzip_refl(sum, bytes, size);
    default:
        return ~crc32_iscsi(bytes, (int)size, ~sum); /* it leaves the inversions to its caller */
    }
}

void checksum_window_start(struct checksum_window *window, const struct bfs_buffer *data)
{
    window->data = data;
    window->held = (struct byte_range){0, 0};
}

static int slide_to(struct checksum_window *window, uint64_t offset)
{
    if (offset >= window->held.offset && offset - window->held.offset < window->held.size)
        return 0;
    ssize_t count = bfs_buffer_read(window->data, window->bytes, sizeof window->bytes, offset);
    window->held = (struct byte_range){offset, count > 0 ? (uint64_t)count : 0};
    if (count < 0)
        return (int)count;
    return count > 0 ? 0 : -EIO;
}

int checksum_of(enum checksum_algorithm algorithm, struct checksum_window *window,
                struct byte_range range, uint64_t *sum)
{
    uint32_t running = algorithm == CHECKSUM_ADLER32 ? 1 : 0;
    for (uint64_t at = range.offset, end = range.offset + range.size; at < end;) {
        int error = slide_to(window, at);
        if (error)
            return error;
        size_t size = (size_t)(MIN(end, window->held.offset + window->held.size) - at);
        running = extend(algorithm, running, window->bytes + (at - window->held.offset), size);
        at += size;
    }
    *sum = running;
    return 0;
}
