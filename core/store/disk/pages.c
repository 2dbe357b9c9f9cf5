#include "store/disk/pages.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static uint64_t page_above(uint64_t offset)
{
    return offset / STORE_PAGE + (offset % STORE_PAGE != 0);
}

static uint64_t end_page(const struct extent *extent)
{
    return extent->file_page + extent->run.count;
}

/* The place of the first extent that ends after `page`. */
static size_t search(const struct pages *pages, uint64_t page)
{
    size_t low = 0;
    size_t high = pages->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_page(&pages->extents[middle]) <= page)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

char *pages_next(const struct pages *pages, const struct pool *pool, struct span span,
                 struct span *found)
{
    size_t at = search(pages, span.start / STORE_PAGE);
    if (at == pages->count)
        return NULL;
    const struct extent *extent = &pages->extents[at];
    uint64_t base = extent->file_page * STORE_PAGE;
    *found = (struct span){MAX(span.start, base), MIN(span.end, end_page(extent) * STORE_PAGE)};
    if (found->start >= found->end)
        return NULL;
    return pool_address(pool, extent->run.first) + (found->start - base);
}

uint64_t pages_missing(const struct pages *pages, struct span span)
{
    uint64_t first = span.start / STORE_PAGE;
    uint64_t end = page_above(span.end);
    uint64_t missing = end - first;
    for (size_t at = search(pages, first); at < pages->count; at++) {
        const struct extent *extent = &pages->extents[at];
        if (extent->file_page >= end)
            break;
        missing -= MIN(end, end_page(extent)) - MAX(first, extent->file_page);
    }
    return missing;
}

static int make_room(struct pages *pages, uint64_t more)
{
    if (more <= pages->capacity - pages->count)
        return 0;
    size_t capacity = MAX(pages->count + more, pages->capacity * 2);
    struct extent *extents = reallocarray(pages->extents, capacity, sizeof *extents);
    if (!extents)
        return -ENOMEM;
    pages->extents = extents;
    pages->capacity = capacity;
    return 0;
}

static void insert(struct pages *pages, size_t at, struct extent extent)
{
    assert(pages->extents && pages->count < pages->capacity);
    memmove(&pages->extents[at + 1], &pages->extents[at], (pages->count - at) * sizeof extent);
    pages->extents[at] = extent;
    pages->count++;
}

static void add(struct pages *pages, size_t at, struct extent extent)
{
    struct extent *before = at > 0 ? &pages->extents[at - 1] : NULL;
    if (before && end_page(before) == extent.file_page &&
        before->run.first + before->run.count == extent.run.first)
        before->run.count += extent.run.count;
    else
        insert(pages, at, extent);
    pages->held += extent.run.count;
}

/* Pages come with another file's bytes in them. Only those about to be written can stay. */
static void clear_outside(const struct pool *pool, struct extent extent, struct span written)
{
    char *memory = pool_address(pool, extent.run.first);
    uint64_t start = extent.file_page * STORE_PAGE;
    uint64_t end = end_page(&extent) * STORE_PAGE;
    uint64_t head_end = MIN(MAX(written.start, start), end);
    uint64_t tail_start = MIN(MAX(written.end, head_end), end);
    memset(memory, 0, head_end - start);
    memset(memory + (tail_start - start), 0, end - tail_start);
}

/* The pool's pages, and room for an extent for each of them, have been reserved. */
static void fill_holes(struct pages *pages, struct pool *pool, struct span span,
                       struct span written)
{
    uint64_t end = page_above(span.end);
    for (uint64_t page = span.start / STORE_PAGE; page < end;) {
        size_t at = search(pages, page);
        uint64_t hole_end = at < pages->count ? MIN(end, pages->extents[at].file_page) : end;
        if (hole_end <= page) {
            page = end_page(&pages->extents[at]);
            continue;
        }
        struct extent extent = {page, pool_take(pool, hole_end - page)};
        clear_outside(pool, extent, written);
        add(pages, at, extent);
        page = end_page(&extent);
    }
}

int pages_write(struct pages *pages, struct pool *pool, struct span span, const void *bytes)
{
    uint64_t missing = pages_missing(pages, span);
    if (make_room(pages, missing) < 0)
        return -ENOMEM;
    if (!pool_reserve(pool, missing))
        return -ENOSPC;
    fill_holes(pages, pool, span, bytes ? span : (struct span){0, 0});

    char *memory;
    struct span part = {.end = span.start};
    while (bytes && (memory = pages_next(pages, pool, (struct span){part.end, span.end}, &part)))
        memcpy(memory, (const char *)bytes + (part.start - span.start), part.end - part.start);
    return 0;
}

void pages_read(const struct pages *pages, const struct pool *pool, struct span span, void *bytes)
{
    char *out = bytes;
    const char *memory;
    struct span part;
    while ((memory = pages_next(pages, pool, span, &part))) {
        memset(out, 0, part.start - span.start);
        out = mempcpy(out + (part.start - span.start), memory, part.end - part.start);
        span.start = part.end;
    }
    memset(out, 0, span.end - span.start);
}

void pages_clear(struct pages *pages, const struct pool *pool, struct span span)
{
    char *memory;
    struct span part;
    for (; (memory = pages_next(pages, pool, span, &part)); span.start = part.end)
        memset(memory, 0, part.end - part.start);
}

static void release(struct pages *pages, struct pool *pool, struct pool_run run)
{
    pool_give(pool, run);
    pages->held -= run.count;
}

/* Shortens `extent` to end before `page`, and returns the rest. */
static struct extent cut(struct extent *extent, uint64_t page)
{
    uint32_t kept = (uint32_t)(page - extent->file_page);
    struct extent rest = {page, {extent->run.first + kept, extent->run.count - kept}};
    extent->run.count = kept;
    return rest;
}

static int drop_pages(struct pages *pages, struct pool *pool, uint64_t first, uint64_t end)
{
    size_t to = search(pages, end);
    if (to < pages->count && pages->extents[to].file_page < end) {
        if (make_room(pages, 1) < 0)
            return -ENOMEM;
        insert(pages, to + 1, cut(&pages->extents[to], end));
        to++;
    }
    size_t from = search(pages, first);
    if (from < to && pages->extents[from].file_page < first)
        release(pages, pool, cut(&pages->extents[from++], first).run);
    if (from == to)
        return 0;
    for (size_t at = from; at < to; at++)
        release(pages, pool, pages->extents[at].run);
    memmove(&pages->extents[from], &pages->extents[to],
            (pages->count - to) * sizeof *pages->extents);
    pages->count -= to - from;
    return 0;
}

int pages_erase(struct pages *pages, struct pool *pool, struct span span)
{
    uint64_t first = page_above(span.start);
    uint64_t end = span.end / STORE_PAGE;
    if (first < end && drop_pages(pages, pool, first, end) < 0)
        return -ENOMEM;
    pages_clear(pages, pool, span);
    return 0;
}

void pages_free(struct pages *pages, struct pool *pool)
{
    for (size_t at = 0; at < pages->count; at++)
        pool_give(pool, pages->extents[at].run);
    free(pages->extents);
    *pages = (struct pages){0};
}
