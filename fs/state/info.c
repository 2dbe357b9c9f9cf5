/*
 * info.json. Counting the entries takes a scan, which a stat must not cost. So the file has the
 * size that the largest counts would give it, and is padded with spaces when it is opened.
 */
#include "fs/session/charge.h"
#include "fs/state/access.h"
#include "fs/state/url_mount.h"
#include "state/interface/summary.h"

#include <errno.h>
#include <stdlib.h>

#define FORMAT JSON_INDENT(2)

static json_t *info_json(const struct state *state, const struct state_counts *counts)
{
    json_auto_t *info = state_json(state);
    /* clang-format off */
    json_t *rest = json_pack("{sI sb sI sI sI}",
        "entries", (json_int_t)counts->entries,
        "entries_exact", (int)!counts->has_uncounted,
        "undecoded", (json_int_t)counts->undecoded,
        "bytes", (json_int_t)counts->size.bytes,
        "table_files", (json_int_t)counts->size.table_files);
    /* clang-format on */
    return json_object_update_new(info, rest) == 0 ? json_incref(info) : NULL;
}

/* Zero without memory. */
static size_t padded_size(const struct state *state)
{
    json_auto_t *widest = info_json(
        state, &(struct state_counts){
                   INT64_MAX, INT64_MAX, true, {.bytes = INT64_MAX, .table_files = INT64_MAX}});
    size_t size = json_dumpb(widest, NULL, 0, FORMAT);
    return size > 0 ? size + 1 : 0;
}

static int render(const struct state *state, struct builder *text)
{
    struct state_counts counts;
    int error = state_count(state, &counts);
    if (error < 0)
        return state_read_error(error);
    json_auto_t *info = info_json(state, &counts);
    text->size = 0;
    size_t size = padded_size(state);
    if (size == 0 || !builder_grow(text, size))
        return -ENOMEM;
    memset(text->start, ' ', size - 1);
    text->start[size - 1] = '\n';
    text->size = size;
    return json_dumpb(info, (char *)text->start, size - 1, FORMAT) > 0 ? 0 : -ENOMEM;
}

struct info_file {
    struct builder text;
    struct charge charge;
};

static void close_info(struct view_node *file, void *handle)
{
    (void)file;
    struct info_file *info = handle;
    builder_free(&info->text);
    charge_set(&info->charge, 0);
    free(info);
}

static int open_info(struct view_node *node, struct caller caller, void **handle)
{
    const struct state_node *file = (struct state_node *)node;
    struct info_file *info = calloc(1, sizeof *info);
    if (!info)
        return -ENOMEM;
    info->charge.user = caller.uid;
    int error = access_to_entries(file, caller);
    if (!error)
        error = state_node_result(file, url_mount_fetch_entries(file));
    if (!error)
        error = state_node_result(file, render(file->state, &info->text));
    if (!error)
        error = charge_set(&info->charge, info->text.capacity);
    if (error)
        close_info(node, info);
    else
        *handle = info;
    return error;
}

static ssize_t read_info(struct view_node *file, void *handle, void *bytes, size_t size,
                         uint64_t offset)
{
    (void)file;
    const struct builder *text = &((struct info_file *)handle)->text;
    size_t count = view_clip(text->size, size, offset);
    if (count > 0)
        memcpy(bytes, text->start + offset, count);
    return (ssize_t)count;
}

int info_make(const struct state_node *state, struct caller caller, struct view_node **found)
{
    static const struct view view = {.scans = true,
                                     .open = open_info,
                                     .read = read_info,
                                     .close = close_info,
                                     .free = state_node_free};
    int error = access_to_names(state, caller);
    if (error)
        return error;
    size_t size = padded_size(state->state);
    struct state_node *made = size > 0 ? state_node_new(state, &view, S_IFREG) : NULL;
    if (!made)
        return -ENOMEM;
    state_node_set_size(made, size);
    *found = &made->node;
    return 0;
}
