/*
 * The directories from a snapshot down to a state. A listing's cursor is the number of the next
 * child.
 */
#include "base/file_name.h"
#include "fs/state/access.h"
#include "fs/state/url_mount.h"

#include <errno.h>

/* For a lookup or a listing in the directory, before it shows which names exist. */
static int enter(const struct state_node *directory, struct caller caller)
{
    return state_node_result(directory, access_to_names(directory, caller));
}

static int open_directory(struct view_node *directory, struct caller caller, void **handle)
{
    *handle = NULL;
    return enter((struct state_node *)directory, caller);
}

/* ---- A state ---- */

static const struct state_child {
    const char *name;
    mode_t type;
    int (*make)(const struct state_node *state, struct caller caller, struct view_node **found);
} state_children[] = {
    {"entries.jsonl", S_IFREG, entries_make},
    {"info.json", S_IFREG, info_make},
    {"keys", S_IFDIR, keys_make},
};

/* An unkeyed state lacks the last. */
static size_t child_count(const struct view_node *directory)
{
    return (sizeof state_children / sizeof *state_children) -
           ((const struct state_node *)directory)->state->is_unkeyed;
}

static int look_up_in_state(struct view_node *directory, const char *name, struct caller caller,
                            struct view_node **found)
{
    const struct state_node *state = (struct state_node *)directory;
    if (!state_node_is_current(directory))
        return -ESTALE;
    for (size_t i = 0; i < child_count(directory); i++)
        if (strcmp(name, state_children[i].name) == 0)
            return state_children[i].make(state, caller, found);
    return -ENOENT;
}

static int next_in_state(struct view_node *directory, void *handle, uint64_t cursor,
                         struct caller caller, struct view_entry *entry)
{
    (void)handle, (void)caller;
    if (cursor >= child_count(directory))
        return state_node_result((struct state_node *)directory, -ENOENT);
    return view_entry_set(entry, state_children[cursor].name, state_children[cursor].type,
                          cursor + 1);
}

static const struct view state_view = {.scans = true,
                                       .look_up = look_up_in_state,
                                       .next = next_in_state,
                                       .caching = state_directory_caching,
                                       .open = open_directory,
                                       .free = state_node_free};

static struct file_name state_file_name(const struct state *state)
{
    return file_name_of(state->name.text, 0);
}

/* The index of the keyed state that a name without a tag stands for, or else zero. */
static size_t likely_index(const struct state_operator *op, const char *name)
{
    struct builder text = {.start = NULL};
    file_name_text(name, &text);
    const struct state *state = operator_state(op, built(&text));
    builder_free(&text);
    return state ? (size_t)(state - op->states) : 0;
}

static int find_state(const struct state_node *parent, struct state *states, size_t first,
                      size_t count, const char *name, struct view_node **found)
{
    for (size_t i = first; i < count; i++) {
        if (states[i].is_opaque || strcmp(state_file_name(&states[i]).text, name) != 0)
            continue;
        struct state_node child = {
            .snapshot = parent->snapshot, .op = parent->op, .state = &states[i]};
        return state_directory_make(&child, &state_view, found);
    }
    return -ENOENT;
}

/* ---- An operator's unkeyed states ---- */

/*
 * They are one level further down, so that a glob for the entries of all states gives only entries
 * with keys. If a keyed state has the folder's name, the folder gets an escape that no state has.
 */
static const char *unkeyed_folder_name(const struct state_operator *op)
{
    return operator_state(op, bytes_of("unkeyed")) ? "%75nkeyed" : "unkeyed";
}

static int look_up_in_unkeyed(struct view_node *directory, const char *name, struct caller caller,
                              struct view_node **found)
{
    const struct state_node *parent = (struct state_node *)directory;
    int error = enter(parent, caller);
    return error
               ? error
               : find_state(parent, parent->op->unkeyed, 0, parent->op->unkeyed_count, name, found);
}

static int next_in_unkeyed(struct view_node *directory, void *handle, uint64_t cursor,
                           struct caller caller, struct view_entry *entry)
{
    (void)handle, (void)caller;
    const struct state_node *parent = (struct state_node *)directory;
    for (; cursor < parent->op->unkeyed_count; cursor++) {
        const struct state *state = &parent->op->unkeyed[cursor];
        if (operator_unkeyed_state(parent->op, state->name.text) == state)
            return view_entry_set(entry, state_file_name(state).text, S_IFDIR, cursor + 1);
    }
    return state_node_result(parent, -ENOENT);
}

static const struct view unkeyed_view = {.look_up = look_up_in_unkeyed,
                                         .next = next_in_unkeyed,
                                         .caching = state_directory_caching,
                                         .open = open_directory,
                                         .free = state_node_free};

/* ---- An operator ---- */

static int load_operator(const struct state_node *node)
{
    int error = operator_check_readable(node->op) == 0 ? url_mount_fetch_operators(node) : -EIO;
    if (error)
        return error;
    return operator_load(node->op) == 0 ? 0 : -EIO;
}

static int look_up_in_operator(struct view_node *directory, const char *name, struct caller caller,
                               struct view_node **found)
{
    const struct state_node *parent = (struct state_node *)directory;
    const struct state_operator *op = parent->op;
    int error = enter(parent, caller);
    if (!error)
        error = state_node_result(parent, load_operator(parent));
    if (error)
        return error;
    if (!op->has_unkeyed || strcmp(name, unkeyed_folder_name(op)) != 0)
        return find_state(parent, op->states, likely_index(op, name), op->state_count, name, found);
    return state_directory_make(parent, &unkeyed_view, found);
}

static int next_in_operator(struct view_node *directory, void *handle, uint64_t cursor,
                            struct caller caller, struct view_entry *entry)
{
    (void)handle, (void)caller;
    const struct state_node *parent = (struct state_node *)directory;
    const struct state_operator *op = parent->op;
    int error = load_operator(parent);
    if (error)
        return state_node_result(parent, error);
    if (cursor < op->state_count)
        return view_entry_set(entry, state_file_name(&op->states[cursor]).text, S_IFDIR,
                              cursor + 1);
    if (cursor == op->state_count && op->has_unkeyed)
        return view_entry_set(entry, unkeyed_folder_name(op), S_IFDIR, cursor + 1);
    return state_node_result(parent, -ENOENT);
}

static const struct view operator_view = {.scans = true,
                                          .look_up = look_up_in_operator,
                                          .next = next_in_operator,
                                          .caching = state_directory_caching,
                                          .open = open_directory,
                                          .free = state_node_free};

/* ---- The snapshot ---- */

static struct file_name operator_file_name(const struct state_operator *op)
{
    return file_name_of(op->uid.text.size > 0 ? op->uid.text : bytes_of(op->label), 0);
}

static bool is_shown(const struct state_operator *op)
{
    return op->is_keyed || op->has_unkeyed;
}

/*
 * An operator is listed under its label, but a lookup accepts its id and its uid too. The search
 * starts where the last one ended, since programs go through a listing in its order.
 */
static struct state_operator *find_operator(struct snapshot *snapshot, const char *name)
{
    static _Atomic size_t last_found;
    size_t count = snapshot->operator_count;
    for (size_t tried = 0, i = last_found; tried < count; tried++, i++) {
        struct state_operator *op = &snapshot->operators[i % count];
        if (is_shown(op) && strcmp(operator_file_name(op).text, name) == 0) {
            last_found = i % count;
            return op;
        }
    }
    for (size_t i = count; i-- > 0;) {
        struct state_operator *op = &snapshot->operators[i];
        if (is_shown(op) && operator_is_called(op, bytes_of(name)))
            return op;
    }
    return NULL;
}

static int look_up_in_snapshot(struct view_node *directory, const char *name, struct caller caller,
                               struct view_node **found)
{
    const struct state_node *parent = (struct state_node *)directory;
    int error = enter(parent, caller);
    if (error)
        return error;
    struct state_node child = {.snapshot = parent->snapshot,
                               .op = find_operator(parent->snapshot, name)};
    return child.op ? state_directory_make(&child, &operator_view, found) : -ENOENT;
}

static int next_in_snapshot(struct view_node *directory, void *handle, uint64_t cursor,
                            struct caller caller, struct view_entry *entry)
{
    (void)handle, (void)caller;
    const struct state_node *parent = (struct state_node *)directory;
    for (; cursor < parent->snapshot->operator_count; cursor++) {
        const struct state_operator *op = &parent->snapshot->operators[cursor];
        if (is_shown(op))
            return view_entry_set(entry, operator_file_name(op).text, S_IFDIR, cursor + 1);
    }
    return state_node_result(parent, -ENOENT);
}

/* A job's checkpoint is looked up for each use, so that its name goes the moment that it does. */
static struct view_caching snapshot_caching(struct view_node *directory)
{
    return (struct view_caching){.attribute_seconds =
                                     state_directory_caching(directory).attribute_seconds};
}

int tree_make(struct snapshot *snapshot, struct view_node **node)
{
    static const struct view view = {.look_up = look_up_in_snapshot,
                                     .next = next_in_snapshot,
                                     .caching = snapshot_caching,
                                     .open = open_directory,
                                     .free = state_node_free};
    return state_directory_make(&(struct state_node){.snapshot = snapshot}, &view, node);
}
