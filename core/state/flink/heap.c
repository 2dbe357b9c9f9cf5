/*
 * The heap backend's stream has the state header and then the key groups, each of which opens with
 * its number as an i32. If it is compressed, each section is a Snappy stream of its own. Raw timers
 * have neither that header nor those numbers, and are never compressed.
 *
 * The first read of a group finds its sections. After that, a scan holds one section in memory.
 */
#include "base/error.h"
#include "state/flink/group_reader.h"
#include "state/flink/heap_entries.h"
#include "state/flink/keyspace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    GROUP_NUMBER_SIZE = 4,
    COUNT_SIZE = 4
};

struct heap {
    struct keyspace keyspace;
    /* Each group's sections, by state, with offsets in the stream. Fixed once they are set. */
    struct heap_section *groups[];
};

struct heap_scan {
    struct keyspace_scan scan;
    struct group_reader reader;
    struct heap_entries entries;
    uint32_t hidden_groups;
};

static bool is_raw(const struct subtask *subtask)
{
    return subtask->keyed == &subtask->metadata->raw_keyed;
}

static size_t id_size(const struct subtask *subtask)
{
    return is_raw(subtask) ? 0 : HEAP_STATE_ID_SIZE;
}

static struct heap_layout layout_of(const struct subtask *subtask, uint32_t group)
{
    return (struct heap_layout){
        .is_raw = is_raw(subtask), .group = group, .group_count = subtask->group_count};
}

static int split_plain(const struct heap *heap, uint32_t group, struct group_reader *reader,
                       struct stream_range range, struct heap_section *sections)
{
    const struct subtask *subtask = &heap->keyspace.subtask;
    struct bytes bytes;
    int error =
        group_reader_read_all(reader, heap->keyspace.stream, false, range.start, range.end, &bytes);
    if (error)
        return error;
    const char *damage =
        is_raw(subtask)
            ? raw_timers_split(bytes, (const struct timer_header *)subtask->header, sections)
            : heap_group_split(bytes, subtask->header, layout_of(subtask, group), sections);
    for (size_t i = 0; i < subtask->header->count; i++) {
        sections[i].plain_size = sections[i].end - sections[i].start;
        sections[i].start += range.start;
        sections[i].end += range.start;
    }
    return group_reader_refuse(reader, damage);
}

static int split_compressed(const struct heap *heap, struct group_reader *reader,
                            struct stream_range range, struct heap_section *sections)
{
    size_t count = heap->keyspace.subtask.header->count;
    for (size_t i = 0; i < count; i++) {
        struct bytes bytes;
        int error = group_reader_read_all(reader, heap->keyspace.stream, true, range.start,
                                          range.end, &bytes);
        if (error)
            return error;
        struct cursor in = cursor_over(bytes);
        size_t id = take_unsigned(&in, HEAP_STATE_ID_SIZE);
        if (in.rest.size < COUNT_SIZE || id >= count || sections[id].end > 0)
            return group_reader_refuse(reader, "a key group lacks a state");
        sections[id] = (struct heap_section){
            .start = range.start, .end = reader->next_chunk, .plain_size = bytes.size};
        range.start = reader->next_chunk;
    }
    return group_reader_refuse(
        reader, range.start < range.end ? "a key group goes on after its states" : NULL);
}

static int split_group(const struct heap *heap, uint32_t group, struct group_reader *reader,
                       struct heap_section *sections)
{
    const struct subtask *subtask = &heap->keyspace.subtask;
    size_t number_size = is_raw(subtask) ? 0 : GROUP_NUMBER_SIZE;
    struct stream_range range;
    struct bytes number;
    if (!keyed_group_range(subtask->keyed, group, &range) || range.end - range.start < number_size)
        return group_reader_refuse(reader, "its key groups are out of order");
    int error = group_reader_read_all(reader, heap->keyspace.stream, false, range.start,
                                      range.start + number_size, &number);
    struct cursor in = cursor_over(number);
    if (error || (number_size > 0 && take_unsigned(&in, number_size) != group))
        return error ? error : group_reader_refuse(reader, "a key group has another's number");
    range.start += number_size;
    return subtask->header->is_compressed ? split_compressed(heap, reader, range, sections)
                                          : split_plain(heap, group, reader, range, sections);
}

static int find_section(struct heap *heap, uint32_t group, size_t state,
                        struct group_reader *reader, struct heap_section *section)
{
    const struct subtask *subtask = &heap->keyspace.subtask;
    struct heap_section **sections = &heap->groups[group - subtask->keyed->first_group];
    int error = 0;
    pthread_mutex_lock(&heap->keyspace.lock);
    if (!*sections) {
        *sections = calloc(subtask->header->count, sizeof **sections);
        error = *sections ? split_group(heap, group, reader, *sections) : -ENOMEM;
    }
    if (error) {
        free(*sections);
        *sections = NULL;
    }
    *section = error ? (struct heap_section){.end = 0} : (*sections)[state];
    pthread_mutex_unlock(&heap->keyspace.lock);
    return error;
}

static bool has_entries(const struct subtask *subtask, const struct heap_section *section)
{
    return !section->is_hidden && section->plain_size > id_size(subtask) + COUNT_SIZE;
}

static void close_heap(struct keyspace *keyspace)
{
    struct heap *heap = (struct heap *)keyspace;
    for (uint32_t i = 0; i < keyspace->subtask.keyed->group_count; i++)
        free(heap->groups[i]);
}

static int measure(struct keyspace *keyspace, size_t state, struct state_size *size)
{
    struct heap *heap = (struct heap *)keyspace;
    const struct keyed_handle *keyed = keyspace->subtask.keyed;
    struct group_reader reader = {.damage = NULL};
    uint64_t plain = 0;
    uint64_t stored = 0;
    int error = 0;
    for (uint32_t i = 0; i < keyed->group_count && !error; i++) {
        struct heap_section section;
        error = find_section(heap, keyed->first_group + i, state, &reader, &section);
        size->is_inexact |= section.is_hidden;
        if (!has_entries(&keyspace->subtask, &section))
            continue;
        plain += section.plain_size;
        stored += section.end - section.start;
    }
    size->bytes += plain;
    size->bytes_saved += plain > stored ? plain - stored : 0;
    group_reader_free(&reader);
    return error ? keyspace_report(keyspace, error, reader.damage) : 0;
}

static int enter_group(struct heap_scan *scan, uint32_t group)
{
    struct heap *heap = (struct heap *)scan->scan.keyspace;
    const struct subtask *subtask = &heap->keyspace.subtask;
    struct heap_section section;
    int error = find_section(heap, group, scan->scan.request.state, &scan->reader, &section);
    scan->hidden_groups += section.is_hidden;
    if (!has_entries(subtask, &section))
        return error;
    struct bytes bytes;
    error =
        group_reader_read_all(&scan->reader, heap->keyspace.stream, subtask->header->is_compressed,
                              section.start, section.end, &bytes);
    if (error)
        return error;
    struct cursor in = cursor_over(bytes);
    scan->scan.held_bytes = scan->reader.entry.capacity;
    struct heap_layout layout = layout_of(subtask, group);
    layout.schema = scan->scan.request.schema;
    take_bytes(&in, id_size(subtask));
    heap_entries_start(&scan->entries, layout, in.rest);
    return 0;
}

/* What could be read has been given by now. The failure keeps that from passing for all of it. */
static int report_losses(const struct heap_scan *scan)
{
    static const char cause[] =
        "state on the heap is stored without lengths, and blockfs cannot step over one of this "
        "operator's types. A canonical savepoint has the lengths";
    const struct subtask *subtask = &scan->scan.keyspace->subtask;
    const char *name = subtask->header->states[scan->scan.request.state].name.json;
    if (scan->hidden_groups > 0)
        return error_explain(
            -ENOTSUP, "cannot find state %s in %" PRIu32 " key groups of subtask %" PRIu32 ": %s",
            name, scan->hidden_groups, subtask->metadata->index, cause);
    if (scan->entries.lost > 0)
        return error_explain(-ENOTSUP,
                             "cannot read %" PRIu64
                             " or more entries of state %s in subtask %" PRIu32 ": %s",
                             scan->entries.lost, name, subtask->metadata->index, cause);
    return 0;
}

static int next_entry(struct keyspace_scan *base, struct raw_entry *entry)
{
    struct heap_scan *scan = (struct heap_scan *)base;
    for (;;) {
        int result = heap_entries_next(&scan->entries, entry);
        base->has_unsplit_rest = scan->entries.has_unsplit_rest;
        if (base->request.fails_early && (scan->hidden_groups > 0 || scan->entries.lost > 0))
            return report_losses(scan);
        if (result > 0 && bytes_start_with(entry->key, base->request.prefix))
            return 1;
        if (result == 0 && base->group >= base->request.end_group)
            return report_losses(scan);
        if (result == 0)
            result = enter_group(scan, base->group++);
        if (result < 0)
            return keyspace_report(base->keyspace, result, scan->reader.damage);
    }
}

static void end_scan(struct keyspace_scan *base)
{
    struct heap_scan *scan = (struct heap_scan *)base;
    group_reader_free(&scan->reader);
    heap_entries_free(&scan->entries);
}

const struct keyspace_format heap_format = {
    .size = sizeof(struct heap),
    .group_size = sizeof(struct heap_section *),
    .scan_size = sizeof(struct heap_scan),
    .close = close_heap,
    .measure = measure,
    .end = end_scan,
    .next = next_entry,
};
