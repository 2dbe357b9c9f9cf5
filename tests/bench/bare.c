/*
 * What the codec and checksum libraries do by themselves, on a file that is already in memory.
 * Prints the seconds that one pass takes. tests/bench/shuffle compares blockfs with that.
 *
 * Usage: bench-bare lz4|zstd|snappy|lzf|ADLER32|CRC32|CRC32C|zlib-ADLER32|zlib-CRC32 FILE [read]
 */
#include "base/monotonic.h"
#include "spark/formats/framing.h"

#include <err.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

static uint8_t plain[1 << 20];

static void unpack_frames(const struct framing *framing, const uint8_t *bytes, size_t size)
{
    struct frame frame;
    for (size_t at = 0; at < size; at += frame.header_size + frame.stored_size) {
        if (framing->parse(bytes + at, size - at, &frame) || frame.plain_size > sizeof plain)
            errx(1, "bad frame at %zu", at);
        const uint8_t *stored = bytes + at + frame.header_size;
        if (frame.plain_size > 0 &&
            ((!frame.is_raw && framing->unpack(&frame, stored, plain)) ||
             (framing->check && framing->check(&frame, frame.is_raw ? stored : plain))))
            errx(1, "bad block at %zu", at);
    }
}

static void unpack_zstd(const uint8_t *bytes, size_t size)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    for (ZSTD_inBuffer input = {bytes, size, 0}; input.pos < size;)
        if (ZSTD_isError(
                ZSTD_decompressStream(context, &(ZSTD_outBuffer){plain, sizeof plain, 0}, &input)))
            errx(1, "bad frame at %zu", input.pos);
    ZSTD_freeDCtx(context);
}

static uint64_t pass(const char *what, uint8_t *bytes, size_t size)
{
    if (strcmp(what, "ADLER32") == 0)
        return isal_adler32(1, bytes, size);
    if (strcmp(what, "CRC32") == 0)
        return crc32_gzip_refl(0, bytes, size);
    if (strcmp(what, "CRC32C") == 0)
        return ~crc32_iscsi(bytes, (int)size, ~0U);
    if (strcmp(what, "zlib-ADLER32") == 0)
        return adler32_z(1, bytes, size);
    if (strcmp(what, "zlib-CRC32") == 0)
        return crc32_z(0, bytes, size);
    if (strcmp(what, "zstd") == 0)
        unpack_zstd(bytes, size);
    else if (strcmp(what, "lz4") == 0)
        unpack_frames(&lz4_framing, bytes, size);
    else
        unpack_frames(strcmp(what, "snappy") == 0 ? &snappy_framing : &lzf_framing, bytes, size);
    return 0;
}

/* What any program pays that reads the file rather than map it. */
static uint64_t pass_by_reading(const char *what, int fd)
{
    uint64_t sum = 0;
    for (ssize_t size; (size = read(fd, plain, sizeof plain / 8)) > 0;)
        sum += pass(what, plain, (size_t)size);
    return sum;
}

int main(int argc, char **argv)
{
    struct stat file;
    int fd = argc >= 3 ? open(argv[2], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &file) < 0)
        errx(2, "usage: bench-bare WHAT FILE");
    size_t size = (size_t)file.st_size;
    uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (bytes == MAP_FAILED)
        err(1, "%s", argv[2]);
    double start = monotonic_seconds();
    uint64_t sum = argc > 3 ? pass_by_reading(argv[1], fd) : pass(argv[1], bytes, size);
    printf("%.6f %llu\n", monotonic_seconds() - start, (unsigned long long)sum);
    return 0;
}
