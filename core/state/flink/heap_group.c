/*
 *     group    for each state of the header, in any order: u16 its position there, its section
 *
 * A section has no length. When we cannot step through one, the others are searched for:
 *
 * 1. A state whose entries we can step through is recognized by doing so, with keys of this group,
 *    up to the start of another section. No other place may look like that state.
 * 2. For each state that is still missing, we count the places that look like its start. The real
 *    one is always among them. If it is the only one, the state is found, and if all of them have
 * no entries, the state is empty.
 *
 * A section that was not stepped through ends where the next starts. So unless every state has been
 * found, such sections are hidden.
 */
#include "state/flink/heap_entries.h"

#include <stdlib.h>

enum {
    EMPTY_SIZE = HEAP_STATE_ID_SIZE + 4,
    MAX_SEARCH_PASSES = 64 /* over the group's bytes, which keeps the search linear */
};

struct splitter {
    struct bytes bytes;
    const struct state_header *header;
    struct heap_layout layout;
    struct heap_section *sections;
    uint64_t search_budget;
};

struct opening {
    size_t id;
    size_t count;
    struct cursor entries;
};

static struct cursor cursor_at(const struct splitter *splitter, uint64_t offset)
{
    struct cursor in = cursor_over(splitter->bytes);
    take_bytes(&in, offset);
    return in;
}

static uint64_t offset_of(const struct splitter *splitter, const struct cursor *in)
{
    return splitter->bytes.size - in->rest.size;
}

/* Whether a section that is still missing can start here. If so, the layout becomes its state's. */
static bool take_opening(struct splitter *splitter, struct cursor in, struct opening *opening)
{
    opening->id = take_unsigned(&in, HEAP_STATE_ID_SIZE);
    if (opening->id >= splitter->header->count || splitter->sections[opening->id].end > 0)
        return false;
    opening->count = take_count(&in, 1);
    opening->entries = in;
    splitter->layout.schema = &splitter->header->states[opening->id];
    return !in.has_failed;
}

static bool spend(struct splitter *splitter, uint64_t bytes)
{
    splitter->search_budget -= bytes < splitter->search_budget ? bytes : splitter->search_budget;
    return splitter->search_budget > 0;
}

/* Whether what follows a section of the state `id` can be empty sections, then another or none. */
static bool is_boundary(struct splitter *splitter, struct cursor in, size_t id)
{
    struct opening next;
    for (; in.rest.size > 0; in = next.entries) {
        if (!spend(splitter, EMPTY_SIZE) || !take_opening(splitter, in, &next) || next.id == id)
            return false;
        if (next.count > 0)
            return heap_test_key(&splitter->layout, &next.entries) != KEY_IMPOSSIBLE;
    }
    return true;
}

static bool is_whole_section(struct splitter *splitter, uint64_t offset)
{
    struct opening opening;
    if (!take_opening(splitter, cursor_at(splitter, offset), &opening) || opening.count == 0)
        return false;
    for (size_t i = 0; i < opening.count; i++) {
        struct cursor start = opening.entries;
        bool is_entry = heap_test_key(&splitter->layout, &opening.entries) >= KEY_POSSIBLE &&
                        heap_skip_value(&splitter->layout, &opening.entries);
        if (!spend(splitter,
                   opening.entries.has_failed ? 1 : taken_since(&start, &opening.entries).size) ||
            !is_entry)
            return false;
    }
    return is_boundary(splitter, opening.entries, opening.id);
}

static const char *find_sections(struct splitter *splitter, uint64_t *searched_from)
{
    for (uint64_t offset = 0; offset < splitter->bytes.size;) {
        struct cursor in = cursor_at(splitter, offset);
        struct opening opening;
        if (!take_opening(splitter, in, &opening))
            return "a key group has a section of no such state, or one that is cut short";
        struct heap_section *section = &splitter->sections[opening.id];
        take_bytes(&in, HEAP_STATE_ID_SIZE);
        section->start = offset;
        section->is_unsure = !heap_skip_section(&splitter->layout, &in);
        if (section->is_unsure && heap_always_steps(splitter->layout.schema))
            return "an entry does not fit its state's type";
        section->end = section->is_unsure ? offset + EMPTY_SIZE : offset_of(splitter, &in);
        while (section->is_unsure && section->end < splitter->bytes.size &&
               !is_whole_section(splitter, section->end))
            section->end++;
        if (section->is_unsure && offset < *searched_from)
            *searched_from = offset;
        offset = section->end;
    }
    return NULL;
}

static bool lies_in(const struct heap_section *section, uint64_t offset)
{
    return section->start < offset && offset < section->end;
}

static bool is_in_unsure(struct splitter *splitter, const struct heap_section *sections,
                         uint64_t offset)
{
    spend(splitter, splitter->header->count);
    for (size_t id = 0; id < splitter->header->count; id++)
        if (sections[id].is_unsure && lies_in(&sections[id], offset))
            return true;
    return false;
}

/*
 * Whether the state that the search found after `holder` could as well be elsewhere. `fresh` has
 * none of the sections from the search on. Six bytes that look like an empty section are common at
 * the end of a value, so they do not count in other sections that were stepped through.
 */
static bool has_rival(struct splitter *fresh, const struct heap_section *sections,
                      const struct heap_section *holder, uint64_t from)
{
    struct cursor found = cursor_at(fresh, holder->end);
    size_t id = take_unsigned(&found, HEAP_STATE_ID_SIZE);
    struct opening opening;
    if (!spend(fresh, fresh->bytes.size - from))
        return true;
    for (uint64_t at = from + EMPTY_SIZE; at < fresh->bytes.size; at++) {
        if (at == holder->end || !take_opening(fresh, cursor_at(fresh, at), &opening) ||
            opening.id != id)
            continue;
        if (opening.count > 0
                ? is_whole_section(fresh, at)
                : is_boundary(fresh, opening.entries, id) &&
                      (lies_in(&sections[id], at) || is_in_unsure(fresh, sections, at)))
            return true;
    }
    return fresh->search_budget == 0;
}

static bool has_doubtful_find(const struct splitter *splitter, uint64_t searched_from)
{
    const struct heap_section *sections = splitter->sections;
    size_t count = splitter->header->count;
    struct splitter fresh = *splitter;
    fresh.sections = calloc(count, sizeof *fresh.sections);
    bool is_doubtful = !fresh.sections;
    for (size_t id = 0; id < count && !is_doubtful; id++)
        fresh.sections[id].end = sections[id].start <= searched_from ? sections[id].end : 0;
    for (size_t id = 0; id < count && !is_doubtful; id++)
        is_doubtful = sections[id].is_unsure && sections[id].end < splitter->bytes.size &&
                      has_rival(&fresh, sections, &sections[id], searched_from);
    free(fresh.sections);
    return is_doubtful;
}

/* The places that look like the start of one missing state. */
struct candidates {
    uint64_t count;
    bool may_have_entries;
    struct heap_section last; /* runs to the end of the section that it lies in */
};

static bool is_candidate(struct splitter *splitter, struct opening opening)
{
    if (opening.count == 0)
        return is_boundary(splitter, opening.entries, opening.id);
    return !heap_always_steps(splitter->layout.schema) &&
           heap_test_key(&splitter->layout, &opening.entries) != KEY_IMPOSSIBLE;
}

static void find_candidates(struct splitter *splitter, const struct heap_section *holder,
                            struct candidates *all)
{
    for (uint64_t at = holder->start + EMPTY_SIZE; at < holder->end; at++) {
        struct bytes rest = {splitter->bytes.start + at, holder->end - at};
        struct opening opening;
        if (!take_opening(splitter, cursor_over(rest), &opening) ||
            !is_candidate(splitter, opening))
            continue;
        all[opening.id].count++;
        all[opening.id].may_have_entries |= opening.count > 0;
        all[opening.id].last =
            (struct heap_section){.start = at, .end = holder->end, .is_unsure = true};
    }
}

/* Makes the two sections, which lie in one, end at each other's start. */
static void separate(struct heap_section *a, struct heap_section *b)
{
    if (lies_in(a, b->start))
        a->end = b->start;
    else if (lies_in(b, a->start))
        b->end = a->start;
}

/* Returns whether every missing state has been found. */
static bool place_candidates(struct splitter *splitter, const struct candidates *all)
{
    struct heap_section *sections = splitter->sections;
    bool is_split = true;
    for (size_t id = 0; id < splitter->header->count; id++) {
        if (sections[id].end > 0)
            continue;
        is_split &= all[id].count == 1;
        sections[id] = all[id].last;
        sections[id].is_unsure = all[id].count == 0 || all[id].may_have_entries;
        if (!sections[id].is_unsure)
            sections[id].end = sections[id].start + EMPTY_SIZE;
        if (all[id].count > 1 && all[id].may_have_entries)
            sections[id].end = sections[id].start;
        for (size_t other = 0; all[id].count == 1 && other < splitter->header->count; other++)
            separate(&sections[id], &sections[other]);
    }
    return is_split;
}

static bool find_the_rest(struct splitter *splitter)
{
    struct candidates *all = calloc(splitter->header->count, sizeof *all);
    for (size_t id = 0; all && id < splitter->header->count; id++)
        if (splitter->sections[id].is_unsure)
            find_candidates(splitter, &splitter->sections[id], all);
    bool is_split = all && splitter->search_budget > 0 && place_candidates(splitter, all);
    free(all);
    return is_split;
}

static bool has_every_state(const struct splitter *splitter)
{
    for (size_t id = 0; id < splitter->header->count; id++)
        if (splitter->sections[id].end == 0)
            return false;
    return true;
}

const char *heap_group_split(struct bytes bytes, const struct state_header *header,
                             struct heap_layout layout, struct heap_section *sections)
{
    struct splitter splitter = {bytes, header, layout, sections,
                                (uint64_t)bytes.size * MAX_SEARCH_PASSES};
    uint64_t searched_from = UINT64_MAX;
    const char *damage = find_sections(&splitter, &searched_from);
    if (searched_from == UINT64_MAX)
        return damage || has_every_state(&splitter) ? damage : "a key group lacks a state";
    /* After a search, what looks like damage may be a wrong find. */
    bool is_doubtful = damage || has_doubtful_find(&splitter, searched_from);
    if (!is_doubtful && find_the_rest(&splitter))
        return NULL;
    for (size_t id = 0; id < header->count; id++)
        sections[id].is_hidden = sections[id].is_unsure || sections[id].end == 0 ||
                                 (is_doubtful && sections[id].start > searched_from);
    return NULL;
}
