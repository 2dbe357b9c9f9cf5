/*
 * A store can have ten million keys of a few dozen bytes, which is about what uthash adds to each.
 * So the changes lie end to end in one allocation, and the table has eight bytes for each key.
 */
#include "state/spark/overlay.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    ALIGNMENT = 4,
    FIRST_SLOT_COUNT = 64
};

/* A change's number is one more than its offset in units of ALIGNMENT. Zero stands for none. */
struct change {
    uint32_t key_size;
    uint32_t value_size;
    uint32_t earlier; /* for a merge: the change of the same key before it */
    uint8_t kind;
    bool is_last;    /* of its key, and overlay_apply() has not used it */
    uint8_t bytes[]; /* the key, then the value */
};

struct slot {
    uint32_t hash;
    uint32_t change;
};

static struct change *change_at(const struct overlay *overlay, uint32_t number)
{
    return (void *)(overlay->changes.start + (size_t)(number - 1) * ALIGNMENT);
}

static size_t size_of(size_t key_size, size_t value_size)
{
    return roundup(offsetof(struct change, bytes) + key_size + value_size, ALIGNMENT);
}

static struct record record_of(const struct change *change)
{
    return (struct record){change->kind,
                           {change->bytes, change->key_size},
                           {change->bytes + change->key_size, change->value_size}};
}

/* The key's slot, or the free one where it belongs. */
static struct slot *find(const struct overlay *overlay, struct bytes key, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct slot *slot = &overlay->slots[i & (overlay->slot_count - 1)];
        if (!slot->change || (slot->hash == hash &&
                              bytes_equal(record_of(change_at(overlay, slot->change)).key, key)))
            return slot;
    }
}

static uint32_t hash_of(struct bytes key)
{
    return (uint32_t)XXH3_64bits(key.start, key.size);
}

static bool grow_table(struct overlay *overlay)
{
    size_t count = MAX(overlay->slot_count * 2, FIRST_SLOT_COUNT);
    struct slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < overlay->slot_count; i++) {
        size_t place = overlay->slots[i].hash;
        while (overlay->slots[i].change && slots[place & (count - 1)].change)
            place++;
        if (overlay->slots[i].change)
            slots[place & (count - 1)] = overlay->slots[i];
    }
    free(overlay->slots);
    overlay->slots = slots;
    overlay->slot_count = count;
    return true;
}

static void write_change(struct change *change, const struct record *record, uint32_t earlier)
{
    change->key_size = (uint32_t)record->key.size;
    change->value_size = (uint32_t)record->value.size;
    change->earlier = earlier;
    change->kind = (uint8_t)record->kind;
    change->is_last = true;
    memcpy(change->bytes, record->key.start, record->key.size);
    memcpy(change->bytes + record->key.size, record->value.start, record->value.size);
}

static int append(struct overlay *overlay, struct slot *slot, const struct record *record)
{
    struct builder *changes = &overlay->changes;
    size_t size = size_of(record->key.size, record->value.size);
    if (changes->size / ALIGNMENT >= UINT32_MAX ||
        (size > changes->capacity - changes->size && !builder_grow(changes, size)))
        return -ENOMEM;
    uint32_t earlier = slot->change;
    if (earlier)
        change_at(overlay, earlier)->is_last = false;
    else
        overlay->key_count++;
    slot->change = (uint32_t)(changes->size / ALIGNMENT + 1);
    changes->size += size;
    write_change(change_at(overlay, slot->change), record,
                 record->kind == RECORD_MERGE ? earlier : 0);
    return 0;
}

int overlay_add(struct overlay *overlay, const struct record *change)
{
    if (overlay->key_count >= overlay->slot_count / 4 * 3 && !grow_table(overlay))
        return -ENOMEM;
    uint32_t hash = hash_of(change->key);
    struct slot *slot = find(overlay, change->key, hash);
    struct change *last = slot->change ? change_at(overlay, slot->change) : NULL;
    slot->hash = hash;
    /* Most values keep their size from batch to batch, and then take no more memory. */
    if (!last || change->kind == RECORD_MERGE || last->value_size != change->value.size)
        return append(overlay, slot, change);
    write_change(last, change, 0);
    return 0;
}

size_t overlay_memory(const struct overlay *overlay)
{
    return overlay->changes.size + overlay->slot_count * sizeof *overlay->slots;
}

static const struct change *earlier_part(const struct overlay *overlay, const struct change *merge)
{
    const struct change *earlier = merge->earlier ? change_at(overlay, merge->earlier) : NULL;
    return earlier && earlier->kind != RECORD_DELETE ? earlier : NULL;
}

/*
 * Joins a merge with what it was merged into. That goes back to a put or a deletion, or else to
 * `base`, which may be NULL. The parts are linked from the last, so the value is filled backwards.
 */
static int join_merges(struct overlay *overlay, const struct change *last, const struct bytes *base,
                       struct record *result)
{
    const struct change *first = last;
    size_t size = last->value_size;
    for (const struct change *part; (part = earlier_part(overlay, first)); first = part)
        size += part->value_size + 1;
    bool needs_base = first->kind == RECORD_MERGE && !first->earlier;
    size += needs_base && base ? base->size + 1 : 0;
    overlay->merged.size = 0;
    if (!builder_grow(&overlay->merged, size + 1))
        return -ENOMEM;
    uint8_t *start = overlay->merged.start;
    uint8_t *at = start + size;
    for (const struct change *part = last; part; part = earlier_part(overlay, part)) {
        at -= part->value_size;
        memcpy(at, record_of(part).value.start, part->value_size);
        if (at > start)
            *--at = MERGE_DELIMITER;
    }
    if (needs_base && base)
        memcpy(start, base->start, base->size);
    result->kind = needs_base && !base ? RECORD_MERGE : RECORD_PUT;
    result->key = record_of(last).key;
    result->value = (struct bytes){start, size};
    return 0;
}

static int sum_up(struct overlay *overlay, const struct change *last, const struct bytes *base,
                  struct record *result)
{
    if (last->kind == RECORD_MERGE)
        return join_merges(overlay, last, base, result);
    *result = record_of(last);
    return 0;
}

int overlay_apply(struct overlay *overlay, struct record *entry)
{
    if (overlay->key_count == 0)
        return 0;
    const struct slot *slot = find(overlay, entry->key, hash_of(entry->key));
    if (!slot->change)
        return 0;
    struct change *last = change_at(overlay, slot->change);
    struct bytes base = entry->value;
    last->is_last = false;
    return sum_up(overlay, last, &base, entry);
}

int overlay_next(struct overlay *overlay, struct record *change)
{
    while (overlay->cursor < overlay->changes.size) {
        const struct change *next = (const void *)(overlay->changes.start + overlay->cursor);
        overlay->cursor += size_of(next->key_size, next->value_size);
        if (next->is_last)
            return sum_up(overlay, next, NULL, change) < 0 ? -ENOMEM : 1;
    }
    return 0;
}

void overlay_free(struct overlay *overlay)
{
    builder_free(&overlay->changes);
    builder_free(&overlay->merged);
    free(overlay->slots);
    *overlay = (struct overlay){.slots = NULL};
}
