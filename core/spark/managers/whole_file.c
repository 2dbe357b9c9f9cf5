#include "spark/managers/importer.h"

#include "base/file_io.h"
#include "base/interrupt.h"
#include "block/buffer_kinds.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_SIZE ((size_t)1 << 20)

/* Not the name of a block, so nothing takes the file for one until it is renamed. */
#define TEMPORARY_NAME ".blockfs-copy-XXXXXX"

struct input {
    const struct found_block *block;
    struct bfs_buffer *bytes;
    struct stat stat; /* when it was opened */
    char *piece;      /* has room for PIECE_SIZE */
};

/* An open file is asked itself, since its name may have been given to another by now. */
static int stat_input(const struct input *input, struct stat *now)
{
    int error = buffer_stat(input->bytes, now);
    return error == -EBADF ? input->block->dir->source->stat(input->block, now) : error;
}

/* Call close_input() after a failure too. */
static int open_input(const struct found_block *block, struct input *input)
{
    *input = (struct input){.block = block, .piece = malloc(PIECE_SIZE)};
    int error = input->piece ? block_open(block, &input->bytes) : -ENOMEM;
    if (error == -ELOOP || error == -EISDIR || error == -EINVAL)
        return -EBADFD;
    return error ? error : stat_input(input, &input->stat);
}

static void close_input(struct input *input)
{
    bfs_buffer_free(input->bytes);
    free(input->piece);
}

static ssize_t read_piece(const struct input *input, uint64_t offset)
{
    return interrupt_pending() ? -EINTR
                               : bfs_buffer_read(input->bytes, input->piece, PIECE_SIZE, offset);
}

static int check_unchanged(const struct input *input)
{
    struct stat now;
    int error = stat_input(input, &now);
    if (error < 0)
        return error;
    bool unchanged =
        now.st_size == input->stat.st_size && timespeccmp(&now.st_mtim, &input->stat.st_mtim, ==);
    return unchanged ? 0 : -ETXTBSY;
}

static int copy_bytes(const struct input *original, int target, const struct file_meter *meter)
{
    for (off_t copied = 0; copied < original->stat.st_size;) {
        ssize_t length = read_piece(original, (uint64_t)copied);
        if (length == 0 || (length == -EIO && check_unchanged(original) == -ETXTBSY))
            return -ETXTBSY;
        if (length < 0)
            return (int)length;
        int error = write_fully(target, original->piece, (size_t)length);
        if (error < 0)
            return error;
        copied += length;
        meter->advance(meter->context, (size_t)length);
    }
    return check_unchanged(original);
}

/*
 * If the copy gets another group, some users move between "group" and "others". So both get only
 * the permissions that both had, and nobody gains access.
 */
static mode_t mode_for_another_group(mode_t mode)
{
    mode_t shared = (mode >> 3) & mode & S_IRWXO;
    return (mode & S_IRWXU) | (shared << 3) | shared;
}

static int copy_attributes(const struct stat *original, int target)
{
    mode_t mode = original->st_mode & ACCESSPERMS;
    if (fchown(target, original->st_uid, original->st_gid) != 0 &&
        fchown(target, (uid_t)-1, original->st_gid) != 0)
        mode = mode_for_another_group(mode);
    const struct timespec times[] = {original->st_atim, original->st_mtim};
    return fchmod(target, mode) == 0 && futimens(target, times) == 0 ? 0 : -errno;
}

static int fill_and_close(const struct input *original, int target, const struct file_meter *meter)
{
    int error = copy_bytes(original, target, meter);
    if (error == 0)
        error = copy_attributes(&original->stat, target);
    if (close(target) != 0 && error == 0)
        error = -errno;
    return error;
}

static int create_beside(const char *path, char temporary[static PATH_MAX])
{
    int directory_length = (int)(basename(path) - path);
    if (snprintf(temporary, PATH_MAX, "%.*s" TEMPORARY_NAME, directory_length, path) >= PATH_MAX)
        return -ENAMETOOLONG;
    int fd = mkostemp(temporary, O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int publish_copy(const struct input *original, const char *target,
                        const struct file_meter *meter)
{
    char temporary[PATH_MAX];
    int fd = create_beside(target, temporary);
    if (fd < 0)
        return fd;
    int error = fill_and_close(original, fd, meter);
    if (error == 0 && renameat2(AT_FDCWD, temporary, AT_FDCWD, target, RENAME_NOREPLACE) != 0)
        error = -errno;
    if (error < 0)
        unlink(temporary);
    return error;
}

int whole_file_copy(const struct found_block *original, const char *target,
                    const struct file_meter *meter)
{
    struct input input;
    int error = open_input(original, &input);
    if (error == 0)
        error = publish_copy(&input, target, meter);
    close_input(&input);
    return error;
}

static int compare_bytes(const struct input *one, const struct input *other,
                         const struct file_meter *meter)
{
    if (one->stat.st_size != other->stat.st_size)
        return 0;
    for (uint64_t offset = 0;; offset += PIECE_SIZE) {
        ssize_t length = read_piece(one, offset);
        ssize_t other_length = length < 0 ? length : read_piece(other, offset);
        if (other_length < 0)
            return (int)other_length;
        if (length != other_length || memcmp(one->piece, other->piece, (size_t)length) != 0)
            return 0;
        meter->advance(meter->context, (size_t)length);
        if ((size_t)length < PIECE_SIZE)
            return 1;
    }
}

int whole_file_equal(const struct found_block *one, const struct found_block *other,
                     const struct file_meter *meter)
{
    struct input first;
    struct input second = {.bytes = NULL};
    int result = open_input(one, &first);
    if (result == 0)
        result = open_input(other, &second);
    if (result == 0)
        result = compare_bytes(&first, &second, meter);
    close_input(&first);
    close_input(&second);
    return result;
}

const char *whole_file_error(int error)
{
    if (error == -EBADFD)
        return "not a regular file";
    return error == -ETXTBSY ? "it changed while it was being copied" : strerror(-error);
}
