/*
 *     group    for each state of the header, in any order: u16 its position there, its section
 *
 * A section has no length. When we cannot step through one, the others are searched for:
 *
 * 1. A state whose entries we can step through is recognized by doing so, with keys of this group,
 *    up to the start of another section.
 * 2. An empty section is six known bytes, and can only lie right before one that was found.
 * 3. Another state that cannot be stepped through is taken if just one place can be its start.
 *
 * If that accounts for every state, the group is split. If not, whatever rests on 2 and 3 is
 * hidden.
 */
#include "flink/formats/heap_group.h"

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
        bool is_entry = heap_test_key(&splitter->layout, &opening.entries) != KEY_IMPOSSIBLE &&
                        heap_skip_value(&splitter->layout, &opening.entries);
        if (!spend(splitter,
                   opening.entries.has_failed ? 1 : taken_since(&start, &opening.entries).size) ||
            !is_entry)
            return false;
    }
    return is_boundary(splitter, opening.entries, opening.id);
}

static const char *find_sections(struct splitter *splitter, bool *has_searched)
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
        *has_searched |= section->is_unsure;
        offset = section->end;
    }
    return NULL;
}

static void split_off_empty(struct splitter *splitter, struct heap_section *section)
{
    struct opening opening;
    while (section->end - section->start > 2 * (uint64_t)EMPTY_SIZE &&
           take_opening(splitter, cursor_at(splitter, section->end - EMPTY_SIZE), &opening) &&
           opening.count == 0) {
        splitter->sections[opening.id] = (struct heap_section){
            .start = section->end - EMPTY_SIZE, .end = section->end, .is_unsure = true};
        section->end -= EMPTY_SIZE;
    }
}

/* Returns how many places in the section can be the start of the state `id`, up to two. */
static size_t count_starts(struct splitter *splitter, const struct heap_section *section, size_t id,
                           uint64_t *start)
{
    size_t count = 0;
    struct opening opening;
    if (!spend(splitter, section->end - section->start))
        return 2;
    for (uint64_t at = section->start + EMPTY_SIZE; at + EMPTY_SIZE < section->end && count < 2;
         at++) {
        if (take_opening(splitter, cursor_at(splitter, at), &opening) && opening.id == id &&
            opening.count > 0 &&
            heap_test_key(&splitter->layout, &opening.entries) == KEY_OF_GROUP) {
            *start = at;
            count++;
        }
    }
    return count;
}

static void split_off_state(struct splitter *splitter, size_t id)
{
    struct heap_section *holder = NULL;
    uint64_t start = 0;
    size_t count = 0;
    for (size_t i = 0; i < splitter->header->count && count < 2; i++) {
        struct heap_section *section = &splitter->sections[i];
        size_t found = section->is_unsure ? count_starts(splitter, section, id, &start) : 0;
        holder = found > 0 ? section : holder;
        count += found;
    }
    if (count != 1)
        return;
    splitter->sections[id] =
        (struct heap_section){.start = start, .end = holder->end, .is_unsure = true};
    holder->end = start;
    split_off_empty(splitter, holder);
}

static bool has_every_state(const struct splitter *splitter)
{
    for (size_t id = 0; id < splitter->header->count; id++)
        if (splitter->sections[id].end == 0)
            return false;
    return true;
}

static void find_the_rest(struct splitter *splitter)
{
    size_t count = splitter->header->count;
    for (size_t id = 0; id < count; id++)
        if (splitter->sections[id].is_unsure)
            split_off_empty(splitter, &splitter->sections[id]);
    for (size_t id = 0; id < count; id++)
        if (splitter->sections[id].end == 0 && !heap_always_steps(&splitter->header->states[id]))
            split_off_state(splitter, id);
}

const char *heap_group_split(struct bytes bytes, const struct state_header *header,
                             struct heap_layout layout, struct heap_section *sections)
{
    struct splitter splitter = {bytes, header, layout, sections,
                                (uint64_t)bytes.size * MAX_SEARCH_PASSES};
    bool has_searched = false;
    const char *damage = find_sections(&splitter, &has_searched);
    if (!has_searched)
        return damage || has_every_state(&splitter) ? damage : "a key group lacks a state";
    /* After a search, what looks like damage may be a wrong find, so nothing found is trusted. */
    if (!damage)
        find_the_rest(&splitter);
    bool is_split = !damage && has_every_state(&splitter);
    uint64_t searched_from = UINT64_MAX;
    for (size_t id = 0; damage && id < header->count; id++)
        if (sections[id].is_unsure && sections[id].start < searched_from)
            searched_from = sections[id].start;
    for (size_t id = 0; !is_split && id < header->count; id++)
        sections[id].is_hidden =
            sections[id].is_unsure || sections[id].end == 0 || sections[id].start > searched_from;
    return NULL;
}
