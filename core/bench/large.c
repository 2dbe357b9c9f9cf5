/*
 * The large block is one megabyte over and over, with each page's offset stamped on its first word.
 * A timed read checks only the stamps, which costs little beside the copy and still finds a page
 * that is missing or out of place. A second read, not timed, compares every byte.
 */
#include "base/file_io.h"
#include "base/interrupt.h"
#include "bench/workloads.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define SPARK_BUFFER ((size_t)32 * 1024)
#define MAX_RANDOM_READS ((uint64_t)100000)

static _Alignas(BENCH_PAGE) uint64_t pattern[BENCH_MIB / WORD];
static _Alignas(BENCH_PAGE) uint64_t received[BENCH_MIB / WORD];

/* Tells whether `received` holds the `length` bytes at `offset`. */
typedef bool piece_check(uint64_t offset, size_t length);

static size_t piece_length(const struct trial *trial, uint64_t offset)
{
    return (size_t)MIN(trial->scale.size - offset, BENCH_MIB);
}

static void stamp_pattern(uint64_t offset)
{
    for (size_t at = 0; at < BENCH_MIB; at += BENCH_PAGE)
        pattern[at / WORD] = ~(offset + at);
}

static bool stamps_match(uint64_t offset, size_t length)
{
    for (size_t at = 0; at + WORD <= length; at += BENCH_PAGE)
        if (received[at / WORD] != ~(offset + at))
            return false;
    return true;
}

static bool all_bytes_match(uint64_t offset, size_t length)
{
    stamp_pattern(offset);
    return memcmp(received, pattern, length) == 0;
}

static int open_block(const struct trial *trial, const char *folder, int flags)
{
    int fd = open(trial_block(trial, folder, 0).text, flags | O_CLOEXEC, 0600);
    return fd < 0 ? -errno : fd;
}

static int write_block(const struct trial *trial, const char *folder, size_t call_size)
{
    int fd = open_block(trial, folder, O_WRONLY | O_CREAT | O_EXCL);
    int error = MIN(fd, 0);
    for (uint64_t offset = 0; offset < trial->scale.size && !error; offset += call_size) {
        size_t within = offset % BENCH_MIB;
        if (within == 0)
            stamp_pattern(offset);
        error = within == 0 && interrupt_pending()
                    ? -EINTR
                    : write_fully(fd, (char *)pattern + within,
                                  MIN(call_size, piece_length(trial, offset)));
    }
    return fd >= 0 && close(fd) != 0 && !error ? -errno : error;
}

/* Each read asks for a whole piece, so the last one also shows that the file ends there. */
static int read_block(const struct trial *trial, piece_check *is_right)
{
    int fd = open_block(trial, trial->folder, O_RDONLY);
    int error = MIN(fd, 0);
    for (uint64_t offset = 0; offset <= trial->scale.size && !error; offset += BENCH_MIB) {
        ssize_t length = interrupt_pending() ? -EINTR : read_fully(fd, received, BENCH_MIB);
        if (length < 0)
            error = (int)length;
        else if ((size_t)length != piece_length(trial, offset) || !is_right(offset, (size_t)length))
            error = -EBADMSG;
    }
    if (fd >= 0)
        close(fd);
    return error;
}

/* In a virtual machine, memory that has lain free for a moment is several times slower to fill. */
static void warm_up_memory(const struct trial *trial)
{
    write_block(trial, trial->outside, BENCH_MIB);
    unlink(trial_block(trial, trial->outside, 0).text);
}

static int time_writing(struct trial *trial, size_t call_size, double *mebibytes)
{
    pattern_fill(pattern, sizeof pattern, call_size);
    *mebibytes = (double)trial->scale.size / BENCH_MIB;
    warm_up_memory(trial);
    trial_start(trial);
    int error = write_block(trial, trial->folder, call_size);
    trial_stop(trial);
    return error;
}

static int measure_write(struct trial *trial, double *mebibytes)
{
    return time_writing(trial, BENCH_MIB, mebibytes);
}

static int measure_read(struct trial *trial, double *mebibytes)
{
    *mebibytes = (double)trial->scale.size / BENCH_MIB;
    trial_start(trial);
    int error = read_block(trial, stamps_match);
    trial_stop(trial);
    return error ? error : read_block(trial, all_bytes_match);
}

static int read_at(int fd, uint64_t position, uint64_t offset, size_t length)
{
    ssize_t count = pread(fd, received, length, (off_t)position);
    if (count < 0)
        return -errno;
    return (size_t)count == length && stamps_match(offset, length) ? 0 : -EBADMSG;
}

static int measure_random(struct trial *trial, double *reads)
{
    uint64_t pages = howmany(trial->scale.size, BENCH_PAGE);
    uint64_t count = MIN(pages, MAX_RANDOM_READS);
    unsigned short dice[3] = {0};
    *reads = (double)count;
    int fd = open_block(trial, trial->folder, O_RDONLY);
    if (fd < 0)
        return fd;
    int error = 0;
    trial_start(trial);
    for (uint64_t i = 0; i < count && !error; i++) {
        uint64_t offset = (uint64_t)nrand48(dice) % pages * BENCH_PAGE;
        error = read_at(fd, offset, offset, MIN(BENCH_PAGE, piece_length(trial, offset)));
    }
    trial_stop(trial);
    close(fd);
    return error;
}

/* One segment for each megabyte. */
static int write_index(const struct trial *trial)
{
    struct block_path path;
    snprintf(path.text, sizeof path.text, "%s/shuffle_0_0_0.index", trial->folder);
    FILE *index = fopen(path.text, "we");
    if (!index)
        return -errno;
    for (uint64_t offset = 0; offset < trial->scale.size + BENCH_MIB; offset += BENCH_MIB)
        fwrite(&(uint64_t){htobe64(MIN(offset, trial->scale.size))}, WORD, 1, index);
    return fclose(index) == 0 ? 0 : -errno;
}

static int read_segment(const struct trial *trial, uint64_t offset)
{
    struct block_path path;
    snprintf(path.text, sizeof path.text, "%s/shuffle_0_0_%zu", trial->folder,
             (size_t)(offset / BENCH_MIB));
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int error = read_at(fd, 0, offset, piece_length(trial, offset));
    close(fd);
    return error;
}

/* Where segments have no names, each is one pread of a file that is open already. */
static int measure_ranges(struct trial *trial, double *ranges)
{
    *ranges = (double)howmany(trial->scale.size, BENCH_MIB);
    int error = trial->holds_rdds ? 0 : write_index(trial);
    int fd = error ? error : open_block(trial, trial->folder, O_RDONLY);
    if (fd < 0)
        return fd;
    bool has_names = read_segment(trial, 0) != -ENOENT;
    trial_start(trial);
    for (uint64_t offset = 0; offset < trial->scale.size && !error; offset += BENCH_MIB)
        error = has_names ? read_segment(trial, offset)
                          : read_at(fd, offset, offset, piece_length(trial, offset));
    trial_stop(trial);
    close(fd);
    return error;
}

/* The pause lets a filesystem that frees space in the background finish with the first block. */
static int measure_small_writes(struct trial *trial, double *mebibytes)
{
    if (unlink(trial_block(trial, trial->folder, 0).text) != 0)
        return -errno;
    usleep((useconds_t)MIN(trial->scale.size / 2048, 500000));
    int error = time_writing(trial, SPARK_BUFFER, mebibytes);
    return error ? error : read_block(trial, all_bytes_match);
}

const struct workload large_workloads[] = {
    {"write", "MiB/s", measure_write},
    {"read", "MiB/s", measure_read},
    {"random", "reads/s", measure_random},
    {"range", "ranges/s", measure_ranges},
    {"write-32k", "MiB/s", measure_small_writes},
    {0},
};
