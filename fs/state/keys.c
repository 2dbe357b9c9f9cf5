/*
 * keys/: a file for each key of a state. An open directory holds the keys of one key group in
 * memory, and needs no lock, as the kernel sends it one request at a time. A readdir offset has the
 * key group in its high 32 bits, and the index of the next key in that group in its low ones.
 */
#include "state/interface/keys.h"
#include "fs/session/charge.h"
#include "fs/state/access.h"
#include "fs/state/url_mount.h"

#include <errno.h>
#include <stdlib.h>

enum {
    GROUP_SHIFT = 32
};

struct key_listing {
    struct group_keys keys;
    struct charge charge;
};

static int look_up(struct view_node *directory, const char *name, struct caller caller,
                   struct view_node **found)
{
    return entries_of_key_make((struct state_node *)directory, name, caller, found);
}

static int open_listing(struct view_node *directory, struct caller caller, void **handle)
{
    const struct state_node *keys = (struct state_node *)directory;
    int error = state_node_result(keys, access_to_entries(keys, caller));
    if (!error)
        error = state_node_result(keys, url_mount_fetch_entries(keys));
    if (error)
        return error;
    struct key_listing *listing = malloc(sizeof *listing);
    if (listing)
        *listing = (struct key_listing){.charge.user = caller.uid};
    *handle = listing;
    return listing ? 0 : -ENOMEM;
}

static void unload(struct key_listing *listing)
{
    group_keys_free(&listing->keys);
    listing->keys.count = 0;
    charge_set(&listing->charge, 0);
}

static void close_listing(struct view_node *directory, void *handle)
{
    (void)directory;
    unload(handle);
    free(handle);
}

static int load_from(const struct state_node *directory, uint32_t group,
                     struct key_listing *listing)
{
    struct selection rest = {.first_group = group, .end_group = UINT32_MAX};
    struct group_keys *keys = &listing->keys;
    int result = keys_of_next_group(directory->state, rest, keys);
    int error = result == 0 ? -ENOENT : state_read_error(result);
    if (result > 0)
        error = charge_set(&listing->charge, keys->summaries.capacity + keys->bytes.capacity);
    if (error)
        unload(listing);
    return state_node_result(directory, error);
}

static int next(struct view_node *node, void *handle, uint64_t cursor, struct caller caller,
                struct view_entry *entry)
{
    (void)caller;
    const struct state_node *directory = (struct state_node *)node;
    struct key_listing *listing = handle;
    const struct group_keys *keys = &listing->keys;
    uint32_t group = (uint32_t)(cursor >> GROUP_SHIFT);
    size_t index = (uint32_t)cursor;
    int error = keys->count > 0 && keys->group == group ? 0 : load_from(directory, group, listing);
    if (!error && keys->group == group && index >= keys->count)
        error = load_from(directory, group + 1, listing);
    if (error)
        return error;
    if (keys->group != group)
        index = 0;
    struct bytes key;
    group_key(keys, index, &key);
    return view_entry_set(entry, key_file_name(directory->state, keys->group, key).text, S_IFREG,
                          (uint64_t)keys->group << GROUP_SHIFT | (index + 1));
}

int keys_make(const struct state_node *state, struct caller caller, struct view_node **found)
{
    static const struct view view = {.scans = true,
                                     .look_up = look_up,
                                     .next = next,
                                     .caching = state_directory_caching,
                                     .open = open_listing,
                                     .close = close_listing,
                                     .free = state_node_free};
    int error = access_to_names(state, caller);
    return error ? error : state_directory_make(state, &view, found);
}
