#include "store/disk/pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    WORD_PAGES = 64,
    SPAN_PAGES = 512, /* a huge page, the unit in which memory goes back to the system */
    SPAN_WORDS = SPAN_PAGES / WORD_PAGES,
};

struct pool {
    pthread_mutex_t lock;
    char *memory;
    uint64_t capacity;
    uint64_t used; /* taken or reserved */
    uint64_t withheld;
    uint64_t lowest_free; /* no page below is free; filling from the bottom keeps the top unused */
    uint64_t *taken;      /* a bit for each page */
    bool *touched;        /* for each span */
    uint64_t spans;
};

static size_t mapping_size(const struct pool *pool)
{
    return pool->spans * SPAN_PAGES * STORE_PAGE;
}

int pool_create(uint64_t bytes, struct pool **pool)
{
    struct pool *made = bytes <= POOL_MAX_BYTES ? calloc(1, sizeof *made) : NULL;
    if (!made)
        return -ENOMEM;
    pthread_mutex_init(&made->lock, NULL);
    made->capacity = bytes / STORE_PAGE;
    made->spans = made->capacity / SPAN_PAGES + 1;
    made->taken = calloc(made->spans * SPAN_WORDS, sizeof *made->taken);
    made->touched = calloc(made->spans, sizeof *made->touched);
    made->memory = mmap(NULL, mapping_size(made), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!made->taken || !made->touched || made->memory == MAP_FAILED) {
        pool_destroy(made);
        return -ENOMEM;
    }
    madvise(made->memory, made->capacity * STORE_PAGE, MADV_HUGEPAGE);
    *pool = made;
    return 0;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    if (pool->memory != MAP_FAILED)
        munmap(pool->memory, mapping_size(pool));
    pthread_mutex_destroy(&pool->lock);
    free(pool->taken);
    free(pool->touched);
    free(pool);
}

bool pool_reserve(struct pool *pool, uint64_t count)
{
    pthread_mutex_lock(&pool->lock);
    bool fits = count == 0 || pool->used + pool->withheld + count <= pool->capacity;
    if (fits)
        pool->used += count;
    pthread_mutex_unlock(&pool->lock);
    return fits;
}

void pool_withhold(struct pool *pool, uint64_t count)
{
    pthread_mutex_lock(&pool->lock);
    pool->withheld = count;
    pthread_mutex_unlock(&pool->lock);
}

bool pool_is_overdrawn(struct pool *pool)
{
    return pool_used_bytes(pool) > pool->capacity * STORE_PAGE;
}

static uint64_t bit_of(uint64_t page)
{
    return UINT64_C(1) << page % WORD_PAGES;
}

static bool is_free(const struct pool *pool, uint64_t page)
{
    return page < pool->capacity && !(pool->taken[page / WORD_PAGES] & bit_of(page));
}

static uint64_t first_free(const struct pool *pool)
{
    uint64_t word = pool->lowest_free / WORD_PAGES;
    while (pool->taken[word] == UINT64_MAX)
        word++;
    return word * WORD_PAGES + (uint64_t)__builtin_ctzll(~pool->taken[word]);
}

struct pool_run pool_take(struct pool *pool, uint64_t count)
{
    pthread_mutex_lock(&pool->lock);
    uint64_t first = first_free(pool);
    uint64_t page = first;
    for (; page - first < count && is_free(pool, page); page++) {
        pool->taken[page / WORD_PAGES] |= bit_of(page);
        pool->touched[page / SPAN_PAGES] = true;
    }
    pool->lowest_free = page;
    pthread_mutex_unlock(&pool->lock);
    return (struct pool_run){(uint32_t)first, (uint32_t)(page - first)};
}

void pool_give(struct pool *pool, struct pool_run run)
{
    pthread_mutex_lock(&pool->lock);
    for (uint64_t page = run.first; page - run.first < run.count; page++)
        pool->taken[page / WORD_PAGES] &= ~bit_of(page);
    pool->used -= run.count;
    pool->lowest_free = MIN(pool->lowest_free, run.first);
    pthread_mutex_unlock(&pool->lock);
}

char *pool_address(const struct pool *pool, uint32_t page)
{
    return pool->memory + page * STORE_PAGE;
}

uint64_t pool_used_bytes(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    uint64_t used = pool->used + pool->withheld;
    pthread_mutex_unlock(&pool->lock);
    return used * STORE_PAGE;
}

static bool span_is_free(const struct pool *pool, uint64_t span)
{
    uint64_t taken = 0;
    for (uint64_t word = 0; word < SPAN_WORDS; word++)
        taken |= pool->taken[span * SPAN_WORDS + word];
    return taken == 0;
}

void pool_trim(struct pool *pool)
{
    for (uint64_t span = 0; span < pool->spans; span++) {
        pthread_mutex_lock(&pool->lock);
        if (pool->touched[span] && span_is_free(pool, span)) {
            madvise(pool->memory + span * SPAN_PAGES * STORE_PAGE, SPAN_PAGES * STORE_PAGE,
                    MADV_DONTNEED);
            pool->touched[span] = false;
        }
        pthread_mutex_unlock(&pool->lock);
    }
}
