#include "store/disk/slabs.h"

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* AddressSanitizer can check only what comes from malloc() itself. */
#ifdef __SANITIZE_ADDRESS__
static const bool uses_malloc = true;
#else
static const bool uses_malloc = false;
#endif

/* A slab is found from an object's address. It leaves room for malloc()'s header of the next one.
 */
enum {
    SLAB_ALIGNMENT = 64 * 1024,
    SLAB_SIZE = SLAB_ALIGNMENT - 16
};

struct slab {
    LIST_ENTRY(slab) with_room;
    struct slab_list *list;
    void *given_back; /* a chain through the objects themselves */
    uint32_t object_size;
    uint32_t in_use;
    size_t untouched; /* the offset from which no object has been taken yet */
};

static bool is_full(const struct slab *slab)
{
    return !slab->given_back && slab->untouched + slab->object_size > SLAB_SIZE;
}

static struct slab *add_slab(struct slab_list *list, size_t object_size)
{
    void *memory;
    if (posix_memalign(&memory, SLAB_ALIGNMENT, SLAB_SIZE) != 0)
        return NULL;
    struct slab *slab = memory;
    *slab = (struct slab){
        .list = list, .object_size = (uint32_t)object_size, .untouched = sizeof *slab};
    LIST_INSERT_HEAD(list, slab, with_room);
    return slab;
}

void *slab_take(struct slabs *slabs, size_t size)
{
    assert(size > 0 && size <= SLAB_MAX_OBJECT);
    if (uses_malloc)
        return calloc(1, size);
    size_t grains = howmany(size, SLAB_GRAIN);
    struct slab_list *list = &slabs->with_room[grains];
    struct slab *slab = LIST_EMPTY(list) ? add_slab(list, grains * SLAB_GRAIN) : LIST_FIRST(list);
    if (!slab)
        return NULL;
    void *object = slab->given_back;
    if (object) {
        memcpy(&slab->given_back, object, sizeof slab->given_back);
    } else {
        object = (char *)slab + slab->untouched;
        slab->untouched += slab->object_size;
    }
    slab->in_use++;
    if (is_full(slab))
        LIST_REMOVE(slab, with_room);
    return memset(object, 0, size);
}

/* The last slab with room stays, or making and removing one file would make and free a slab. */
void slab_give(void *object)
{
    if (uses_malloc || !object) {
        free(object);
        return;
    }
    struct slab *slab = (void *)((char *)object - (uintptr_t)object % SLAB_ALIGNMENT);
    if (is_full(slab))
        LIST_INSERT_HEAD(slab->list, slab, with_room);
    memcpy(object, &slab->given_back, sizeof slab->given_back);
    slab->given_back = object;
    bool is_last = LIST_FIRST(slab->list) == slab && !LIST_NEXT(slab, with_room);
    if (--slab->in_use == 0 && !is_last) {
        LIST_REMOVE(slab, with_room);
        free(slab);
    }
}

void slabs_free(struct slabs *slabs)
{
    for (size_t i = 0; i < sizeof slabs->with_room / sizeof *slabs->with_room; i++) {
        for (struct slab *slab = LIST_FIRST(&slabs->with_room[i]), *next; slab; slab = next) {
            next = LIST_NEXT(slab, with_room);
            free(slab);
        }
    }
}
