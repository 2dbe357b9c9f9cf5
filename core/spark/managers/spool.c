#include "spark/managers/spool.h"

#include "base/error.h"
#include "base/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SPOOL_PAGE = 256 << 10,
    LARGEST_HEAD = 1 << 20,
    MOST_MEMORY = 64 << 20
};

void spool_init(struct spool *spool)
{
    *spool = (struct spool){PTHREAD_MUTEX_INITIALIZER, .fd = -1};
}

void spool_free(struct spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    builder_free(&spool->free_pages);
}

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : "/tmp";
}

/* A missing folder must not pass for a block that has gone, so the code is always the same. */
static int explain_file(int error)
{
    return error_explain(-ENOSPC, "cannot hold it in %s: %s; $TMPDIR names that folder",
                         temporary_folder(), strerror(-error));
}

static int open_file(struct spool *spool)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/blockfs-spool.XXXXXX", temporary_folder());
    spool->fd = mkostemp(path, O_CLOEXEC);
    return spool->fd < 0 || unlink(path) < 0 ? -errno : 0;
}

static uint64_t page_at(const struct builder *pages, size_t index)
{
    return ((const uint64_t *)pages->start)[index];
}

static int add_page(struct spooled *spooled)
{
    struct spool *spool = spooled->spool;
    struct builder *spare = &spool->free_pages;
    pthread_mutex_lock(&spool->lock);
    int error = spool->fd < 0 ? open_file(spool) : 0;
    uint64_t page = spare->size > 0 ? page_at(spare, (spare->size -= sizeof page) / sizeof page)
                                    : spool->page_count++;
    pthread_mutex_unlock(&spool->lock);
    if (error)
        return explain_file(error);
    put_bytes(&spooled->pages, &page, sizeof page);
    return spooled->pages.has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}

static bool append_to_head(struct spooled *spooled, struct bytes bytes)
{
    struct spool *spool = spooled->spool;
    if (spooled->pages.size > 0 || spooled->size + bytes.size > LARGEST_HEAD)
        return false;
    pthread_mutex_lock(&spool->lock);
    bool fits = spool->memory + bytes.size <= MOST_MEMORY;
    spool->memory += fits ? bytes.size : 0;
    pthread_mutex_unlock(&spool->lock);
    if (fits)
        put_bytes(&spooled->head, bytes.start, bytes.size);
    return fits;
}

/* Where the byte at `offset` lies in the file, and how many follow it in the same page. */
static uint64_t locate(const struct spooled *spooled, uint64_t offset, size_t *room)
{
    uint64_t paged = offset - spooled->head.size;
    *room = SPOOL_PAGE - (paged % SPOOL_PAGE);
    return (page_at(&spooled->pages, paged / SPOOL_PAGE) * SPOOL_PAGE) + (paged % SPOOL_PAGE);
}

/* Returns how many of the bytes it took. */
static ssize_t append_some(struct spooled *spooled, struct bytes bytes)
{
    if (append_to_head(spooled, bytes))
        return spooled->head.has_failed ? error_explain(-ENOMEM, "out of memory")
                                        : (ssize_t)bytes.size;
    int error = (spooled->size - spooled->head.size) % SPOOL_PAGE == 0 ? add_page(spooled) : 0;
    if (error)
        return error;
    size_t room;
    uint64_t place = locate(spooled, spooled->size, &room);
    ssize_t count = pwrite(spooled->spool->fd, bytes.start, MIN(bytes.size, room), (off_t)place);
    return count < 0 ? explain_file(-errno) : count;
}

int spooled_append(struct spooled *spooled, struct bytes bytes)
{
    while (bytes.size > 0) {
        ssize_t count = append_some(spooled, bytes);
        if (count < 0)
            return (int)count;
        spooled->size += (uint64_t)count;
        spooled->spool->size += (uint64_t)count;
        bytes = (struct bytes){bytes.start + count, bytes.size - (size_t)count};
    }
    return 0;
}

int spooled_read(const struct spooled *spooled, void *bytes, size_t size, uint64_t offset)
{
    size_t done = offset < spooled->head.size ? MIN(size, spooled->head.size - offset) : 0;
    if (done > 0)
        memcpy(bytes, spooled->head.start + offset, done);
    int error = 0;
    for (size_t room; !error && done < size; done += room) {
        uint64_t place = locate(spooled, offset + done, &room);
        room = MIN(room, size - done);
        error = read_exactly_at(spooled->spool->fd, (char *)bytes + done, room, place);
    }
    return error;
}

void spooled_free(struct spooled *spooled)
{
    struct spool *spool = spooled->spool;
    pthread_mutex_lock(&spool->lock);
    put_bytes(&spool->free_pages, spooled->pages.start, spooled->pages.size);
    spool->memory -= spooled->head.size;
    spool->size -= spooled->size;
    pthread_mutex_unlock(&spool->lock);
    builder_free(&spooled->head);
    builder_free(&spooled->pages);
    *spooled = (struct spooled){.spool = spool};
}
