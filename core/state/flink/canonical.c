/*
 * A canonical savepoint's stream has the state header and then the key groups, each with the
 * entries of all states. The first read of a group splits it into sections, and remembers where
 * each one starts. After that, reading a state skips the other states' sections, and looking up a
 * key reads only the sections whose bounds allow it.
 */
#include "state/flink/group_reader.h"
#include "state/flink/keyspace.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <sys/param.h>

enum {
    MAX_SECTION_ENTRIES = 512,
    BOUND_SIZE = 48,
    LENGTHS_SIZE = 8 /* of an entry's key and value */
};

/* Consecutive entries of one state. */
struct section {
    struct group_position start;
    uint64_t entries;
    uint64_t bytes;
    uint8_t least[BOUND_SIZE]; /* bounds on its keys' first bytes, padded with zeros */
    uint8_t greatest[BOUND_SIZE];
};

struct group_index {
    bool is_mapped;
    struct builder sections; /* an array, which is fixed once the group is mapped */
};

struct canonical {
    struct keyspace keyspace;
    struct group_index groups[];
};

struct canonical_scan {
    struct keyspace_scan scan;
    struct group_reader reader;
    size_t next_section;
    uint64_t entries_left;
};

static const struct keyed_handle *keyed_of(const struct canonical *canonical)
{
    return canonical->keyspace.subtask.keyed;
}

/* Where the first group that is not empty starts, of those from `index` on. */
static uint64_t next_offset(const struct keyed_handle *keyed, uint32_t index)
{
    for (; index < keyed->group_count; index++)
        if (be64dec(keyed->offsets.start + (size_t)index * 8) != 0)
            return be64dec(keyed->offsets.start + (size_t)index * 8);
    return keyed->stream.size;
}

uint64_t stream_header_size(const struct keyed_handle *keyed)
{
    return next_offset(keyed, 0);
}

/* Returns 0 for a group that is empty. */
static int start_group(const struct canonical *canonical, uint32_t group,
                       struct group_reader *reader)
{
    const struct keyed_handle *keyed = keyed_of(canonical);
    uint32_t index = group - keyed->first_group;
    uint64_t start = be64dec(keyed->offsets.start + (size_t)index * 8);
    if (start == 0)
        return 0;
    uint64_t end = next_offset(keyed, index + 1);
    group_reader_start(reader, canonical->keyspace.stream,
                       canonical->keyspace.subtask.header->is_compressed, start, end);
    if (start <= end && end <= keyed->stream.size)
        return start < end;
    return group_reader_refuse(reader, "its key groups are out of order");
}

static struct section *sections_of(const struct group_index *group, size_t *count)
{
    *count = group->sections.size / sizeof(struct section);
    return (struct section *)(void *)group->sections.start;
}

static bool is_in_place(const struct subtask *subtask, const struct group_entry *entry,
                        uint32_t group)
{
    return entry->position.state < subtask->header->count &&
           entry->key.size >= subtask->group_width &&
           raw_entry_of(subtask, entry->key, entry->value).key_group == group;
}

static void add_to_section(struct section *section, const struct subtask *subtask,
                           const struct group_entry *entry)
{
    struct bytes key = raw_entry_of(subtask, entry->key, entry->value).key;
    uint8_t bound[BOUND_SIZE] = {0};
    memcpy(bound, key.start, MIN(key.size, BOUND_SIZE));
    if (section->entries == 0 || memcmp(bound, section->least, BOUND_SIZE) < 0)
        memcpy(section->least, bound, BOUND_SIZE);
    if (memcmp(bound, section->greatest, BOUND_SIZE) > 0)
        memcpy(section->greatest, bound, BOUND_SIZE);
    section->entries++;
    section->bytes += entry->key.size + entry->value.size;
}

static bool may_hold(const struct section *section, const struct scan_request *request)
{
    size_t size = MIN(request->prefix.size, BOUND_SIZE);
    return section->start.state == request->state &&
           (size == 0 || (memcmp(section->least, request->prefix.start, size) <= 0 &&
                          memcmp(section->greatest, request->prefix.start, size) >= 0));
}

static int find_sections(const struct canonical *canonical, uint32_t number,
                         struct group_reader *reader, struct group_index *group)
{
    struct section section = {.entries = 0};
    struct group_entry entry;
    int result = start_group(canonical, number, reader);
    while (result > 0 && (result = group_reader_next(reader, &entry)) > 0) {
        if (!is_in_place(&canonical->keyspace.subtask, &entry, number))
            return group_reader_refuse(reader, "an entry is of no such state or key group");
        if (section.entries % MAX_SECTION_ENTRIES == 0 ||
            entry.position.state != section.start.state) {
            put_bytes(&group->sections, &section, section.entries > 0 ? sizeof section : 0);
            section = (struct section){.start = entry.position};
        }
        add_to_section(&section, &canonical->keyspace.subtask, &entry);
    }
    put_bytes(&group->sections, &section, section.entries > 0 ? sizeof section : 0);
    return group->sections.has_failed ? -ENOMEM : result;
}

static int map_group(struct canonical *canonical, uint32_t number, struct group_reader *reader,
                     const struct group_index **mapped)
{
    struct group_index *group = &canonical->groups[number - keyed_of(canonical)->first_group];
    pthread_mutex_lock(&canonical->keyspace.lock);
    int error = group->is_mapped ? 0 : find_sections(canonical, number, reader, group);
    if (error)
        builder_free(&group->sections);
    group->is_mapped = error == 0;
    pthread_mutex_unlock(&canonical->keyspace.lock);
    *mapped = group;
    return error;
}

static void close_canonical(struct keyspace *keyspace)
{
    struct canonical *canonical = (struct canonical *)keyspace;
    for (uint32_t i = 0; i < keyed_of(canonical)->group_count; i++)
        builder_free(&canonical->groups[i].sections);
}

/*
 * A group's states are compressed together, so each is taken to have shrunk as much as the whole
 * group has, lengths and all.
 */
static void measure_group(const struct canonical *canonical, uint32_t index, size_t state,
                          struct state_size *size)
{
    const struct keyed_handle *keyed = keyed_of(canonical);
    uint64_t own = 0;
    uint64_t all = 0;
    size_t count;
    for (const struct section *section = sections_of(&canonical->groups[index], &count);
         count-- > 0; section++) {
        own += section->start.state == state ? section->bytes : 0;
        all += section->bytes + (section->entries * LENGTHS_SIZE);
    }
    size->bytes += own;
    uint64_t stored =
        next_offset(keyed, index + 1) - be64dec(keyed->offsets.start + ((size_t)index * 8));
    if (own > 0 && stored < all)
        size->bytes_saved += own - (uint64_t)((double)own * (double)stored / (double)all);
}

static int measure(struct keyspace *keyspace, size_t state, struct state_size *size)
{
    struct canonical *canonical = (struct canonical *)keyspace;
    const struct keyed_handle *keyed = keyed_of(canonical);
    struct group_reader reader = {.damage = NULL};
    int error = 0;
    for (uint32_t i = 0; i < keyed->group_count && !error; i++) {
        const struct group_index *group;
        error = map_group(canonical, keyed->first_group + i, &reader, &group);
        if (!error && group->sections.size > 0)
            measure_group(canonical, i, state, size);
    }
    group_reader_free(&reader);
    return error ? keyspace_report(keyspace, error, reader.damage) : 0;
}

/* Moves to the next section that can hold wanted entries. Returns 0 if there is none. */
static int enter_next_section(struct canonical_scan *scan)
{
    struct canonical *canonical = (struct canonical *)scan->scan.keyspace;
    for (; scan->scan.group < scan->scan.request.end_group;
         scan->scan.group++, scan->next_section = 0) {
        const struct group_index *group;
        int error = map_group(canonical, scan->scan.group, &scan->reader, &group);
        if (error)
            return error;
        size_t count;
        const struct section *sections = sections_of(group, &count);
        for (bool is_there = scan->next_section > 0; scan->next_section < count; is_there = false) {
            const struct section *section = &sections[scan->next_section++];
            if (!may_hold(section, &scan->scan.request))
                continue;
            scan->entries_left = section->entries;
            if (is_there)
                return 1;
            start_group(canonical, scan->scan.group, &scan->reader);
            error = group_reader_seek(&scan->reader, section->start);
            return error ? error : 1;
        }
    }
    return 0;
}

/* The heap backend writes a savepoint's keys in no order, so a section is searched to its end. */
static int next_entry(struct keyspace_scan *base, struct raw_entry *entry)
{
    struct canonical_scan *scan = (struct canonical_scan *)base;
    struct group_entry stored;
    int result;
    while ((result = scan->entries_left > 0 ? 1 : enter_next_section(scan)) > 0 &&
           (result = group_reader_next(&scan->reader, &stored)) > 0) {
        scan->entries_left--;
        *entry = raw_entry_of(&base->keyspace->subtask, stored.key, stored.value);
        if (bytes_start_with(entry->key, base->request.prefix))
            return 1;
    }
    return result < 0 ? keyspace_report(base->keyspace, result, scan->reader.damage) : 0;
}

static void end_scan(struct keyspace_scan *scan)
{
    group_reader_free(&((struct canonical_scan *)scan)->reader);
}

const struct keyspace_format canonical_format = {
    .size = sizeof(struct canonical),
    .group_size = sizeof(struct group_index),
    .scan_size = sizeof(struct canonical_scan),
    .close = close_canonical,
    .measure = measure,
    .end = end_scan,
    .next = next_entry,
};
