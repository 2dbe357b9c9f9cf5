/*
 * Timers that a job keeps on the heap beside RocksDB or ForSt. A checkpoint has them in the raw
 * keyed state, where an operator may also write bytes of its own instead.
 *
 *     group     i32 magic, i32 2, n x service
 *     service   utf name, snapshot of the key, snapshot of the namespace, then two sections:
 *               the timers of event time, and those of processing time
 */
#include "state/flink/heap_entries.h"

#define MAGIC 0xf1cd859f

enum {
    VERSION = 2,
    MIN_SERVICE_SIZE = 22,
    TIME_DOMAINS = 2
};

static size_t take_service_count(struct cursor *in)
{
    if (take_unsigned(in, 4) != MAGIC || take_i32(in) != VERSION)
        return cursor_fail(in);
    return take_count(in, MIN_SERVICE_SIZE);
}

static struct name state_name(const char *prefix, struct bytes service, struct arena *arena)
{
    struct builder utf = {.start = NULL};
    put_big_endian(&utf, strlen(prefix) + service.size, 2);
    put_string(&utf, prefix);
    put_bytes(&utf, service.start, service.size);
    struct cursor in = cursor_over(built(&utf));
    struct name name = take_name(&in, arena);
    arena->has_failed |= utf.has_failed;
    builder_free(&utf);
    return name;
}

static bool take_service(struct cursor *in, const struct type_context *context,
                         struct state_schema states[TIME_DOMAINS], struct bytes *preamble)
{
    static const char *const prefixes[] = {"_timer_state/event_", "_timer_state/processing_"};
    struct cursor start = *in;
    struct bytes name = take_utf(in);
    struct type *types = arena_array(context->arena, 2, sizeof *types);
    if (!types || !type_parse(in, context, &types[0]) || !type_parse(in, context, &types[1]))
        return false;
    preamble->size = taken_since(&start, in).size;
    preamble->start = (const uint8_t *)arena_copy(context->arena, start.rest.start, preamble->size);
    const struct type *none = type_part(&types[0], TYPE_TIMER, 0);
    for (size_t i = 0; i < TIME_DOMAINS; i++) {
        states[i] = (struct state_schema){.name = state_name(prefixes[i], name, context->arena),
                                          .kind = STATE_TIMER,
                                          .key = &types[0],
                                          .namespace = &types[1],
                                          .item = none,
                                          .value = none};
        if (!heap_skip_section(&(struct heap_layout){.schema = &states[i], .is_raw = true}, in))
            return false;
    }
    return true;
}

bool raw_timers_parse(struct bytes group, const struct type_context *context,
                      struct timer_header *header)
{
    struct cursor in = cursor_over(group);
    size_t services = take_service_count(&in);
    struct state_schema *states =
        arena_array(context->arena, services * TIME_DOMAINS, sizeof *states);
    *header = (struct timer_header){
        .base = {.count = services * TIME_DOMAINS, .states = states},
        .preambles = arena_array(context->arena, services, sizeof *header->preambles)};
    for (size_t i = 0; i < services; i++)
        if (context->arena->has_failed ||
            !take_service(&in, context, &states[i * TIME_DOMAINS], &header->preambles[i]))
            return false;
    return cursor_is_done(&in) && !context->arena->has_failed;
}

const char *raw_timers_split(struct bytes group, const struct timer_header *header,
                             struct heap_section *sections)
{
    static const char damaged[] = "a key group's timers are not laid out as the other groups' are";
    struct cursor in = cursor_over(group);
    if (take_service_count(&in) * TIME_DOMAINS != header->base.count)
        return damaged;
    for (size_t i = 0; i < header->base.count; i++) {
        struct bytes preamble = header->preambles[i / TIME_DOMAINS];
        struct heap_layout layout = {.schema = &header->base.states[i], .is_raw = true};
        if (i % TIME_DOMAINS == 0 && !bytes_equal(take_bytes(&in, preamble.size), preamble))
            return damaged;
        sections[i].start = group.size - in.rest.size;
        bool is_whole = heap_skip_section(&layout, &in);
        sections[i].end = is_whole ? group.size - in.rest.size : group.size;
        if (is_whole)
            continue;
        for (size_t hidden = i; hidden < header->base.count; hidden++)
            sections[hidden].is_hidden = true;
        return heap_always_steps(layout.schema) ? damaged : NULL;
    }
    return cursor_is_done(&in) ? NULL : damaged;
}
