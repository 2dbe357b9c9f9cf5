#include "fs/views/views.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct text {
    struct view_node node;
    char *bytes;
    size_t size;
};

static ssize_t read_text(struct view_node *file, void *handle, void *bytes, size_t size,
                         uint64_t offset)
{
    (void)handle;
    const struct text *text = (struct text *)file;
    size_t count = view_clip(text->size, size, offset);
    if (count > 0)
        memcpy(bytes, text->bytes + offset, count);
    return (ssize_t)count;
}

static void free_text(struct view_node *node)
{
    free(((struct text *)node)->bytes);
    free(node);
}

static const struct view text_view = {.read = read_text, .free = free_text};

int text_make(char *text, struct view_node **node)
{
    struct text *file = malloc(sizeof *file);
    if (!file) {
        free(text);
        return -ENOMEM;
    }
    size_t size = strlen(text);
    *file = (struct text){
        .node = {.view = &text_view, .stat = view_stat(S_IFREG | 0444, size), .extra_bytes = size},
        .bytes = text,
        .size = size,
    };
    file->node.version.parts[0] = (uintptr_t)file; /* no other live node has this address */
    *node = &file->node;
    return 0;
}
