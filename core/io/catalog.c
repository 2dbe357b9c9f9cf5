#include "io/catalog.h"

#include "base/text.h"

#include <bsd/sys/time.h>
#include <jansson.h>
#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Hadoop's older clients and EMR mark a folder by an empty object with this after its name. */
#define FOLDER_MARK "_$folder$"

struct node {
    struct facts facts;
    struct node *parent;
    struct node *children;
    UT_hash_handle hh;
    char name[];
};

/* Its children are named SCHEME://AUTHORITY. */
static struct node top;

static struct node *child_of(const struct node *parent, const char *name, size_t size)
{
    struct node *child;
    HASH_FIND(hh, parent->children, name, size, child);
    return child;
}

static struct node *make_child(struct node *parent, const char *name, size_t size)
{
    struct node *child = parent ? child_of(parent, name, size) : NULL;
    if (child || !parent || !(child = calloc(1, sizeof *child + size + 1)))
        return child;
    child->parent = parent;
    memcpy(child->name, name, size);
    HASH_ADD_KEYPTR(hh, parent->children, child->name, size, child);
    if (child->hh.tbl)
        return child;
    free(child);
    return NULL;
}

static struct node *make_below(struct node *node, const char *key)
{
    for (size_t size; *(key += *key == '/'); key += size) {
        size = strcspn(key, "/");
        node = make_child(node, key, size);
    }
    return node;
}

static struct node *make_node(const struct url *url)
{
    return make_below(make_child(&top, url->path.text, url->root_size), url_key(url));
}

/* The node of the URL, or else the last on the way to it. `*rest` is "" only for the former. */
static struct node *nearest(const struct url *url, const char **rest)
{
    struct node *node = &top;
    size_t size = url->root_size;
    *rest = url->path.text;
    for (struct node *child; **rest && (child = child_of(node, *rest, size)); node = child) {
        *rest += size + ((*rest)[size] == '/');
        size = strcspn(*rest, "/");
    }
    return node;
}

struct facts catalog_look_up(const struct url *url)
{
    const char *rest;
    const struct node *node = nearest(url, &rest);
    if (!*rest && node->facts.presence != PRESENCE_UNKNOWN)
        return node->facts;
    /* A node that is only on the way to another says nothing itself. */
    if (!*rest)
        node = node->parent;
    while (node != &top && node->facts.presence == PRESENCE_UNKNOWN && !node->facts.is_listed)
        node = node->parent;
    if (node->facts.presence == PRESENCE_FILE)
        return (struct facts){.presence = PRESENCE_BELOW_FILE};
    return (struct facts){.presence = node->facts.is_listed ? PRESENCE_MISSING : PRESENCE_UNKNOWN};
}

void catalog_names(const struct url *url, struct builder *names)
{
    const char *rest;
    const struct node *folder = nearest(url, &rest);
    for (const struct node *node = *rest ? NULL : folder->children; node; node = node->hh.next)
        if (node->facts.presence == PRESENCE_FILE || node->facts.presence == PRESENCE_FOLDER)
            put_bytes(names, node->name, strlen(node->name) + 1);
}

/* A bucket may have an object and a folder of one name. That object is only the folder's marker. */
static void mark_folders(struct node *folder, struct timespec modified)
{
    for (; folder != &top; folder = folder->parent) {
        if (folder->facts.presence != PRESENCE_FOLDER)
            folder->facts = (struct facts){.presence = PRESENCE_FOLDER};
        if (timespeccmp(&modified, &folder->facts.modified, >))
            folder->facts.modified = modified;
    }
}

int catalog_set(const struct url *url, struct facts facts)
{
    struct node *node = make_node(url);
    if (!node)
        return -ENOMEM;
    if (node->facts.presence == PRESENCE_FOLDER)
        return 0;
    node->facts = facts;
    if (facts.presence == PRESENCE_FILE)
        mark_folders(node->parent, facts.modified);
    return 0;
}

/* ---- Listings ---- */

/* RFC 3339, as in 2024-02-29T23:59:07.125+01:00. */
static struct timespec time_of(const char *text)
{
    struct tm fields = {0};
    struct tm zone = {0};
    long nanos = 0;
    if (!(text = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields)))
        return (struct timespec){0};
    text += *text == '.';
    for (long unit = 100000000; *text >= '0' && *text <= '9'; unit /= 10)
        nanos += (*text++ - '0') * unit;
    strptime(text, "%z", &zone);
    return (struct timespec){timegm(&fields) - zone.tm_gmtoff, nanos};
}

/* No path leads to an object with an empty part or dots in its name, and no engine writes one. */
static bool is_reachable(const char *key)
{
    for (size_t size;; key += size + 1) {
        size = strcspn(key, "/");
        if (size <= 2 && strspn(key, ".") == size)
            return false;
        if (!key[size])
            return true;
    }
}

static int add_entry(struct node *folder, json_t *entry, enum list_mode mode)
{
    const char *key;
    const char *modified;
    json_int_t size;
    int is_folder;
    if (json_unpack(entry, "{s:s, s:I, s:s, s:b}", "Path", &key, "Size", &size, "ModTime",
                    &modified, "IsDir", &is_folder) < 0)
        return -EPROTO;
    const char *mark = strstr(key, FOLDER_MARK);
    struct path marked;
    if (mark && strcmp(mark, FOLDER_MARK) == 0 && size == 0) {
        marked = path_of("%.*s", (int)(mark - key), key);
        key = marked.text;
        is_folder = true;
    }
    if (mode == LIST_ITSELF ? is_folder : !is_reachable(key) || strlen(key) >= PATH_MAX)
        return 0;
    struct node *node = mode == LIST_ITSELF ? folder : make_below(folder, key);
    if (!node)
        return -ENOMEM;
    if (is_folder) {
        mark_folders(node, (struct timespec){0});
    } else if (node->facts.presence == PRESENCE_UNKNOWN) {
        node->facts =
            (struct facts){PRESENCE_FILE, .size = (uint64_t)size, .modified = time_of(modified)};
        mark_folders(node->parent, node->facts.modified);
    }
    return 0;
}

/* The array has an entry on each line, so a million need not be parsed into memory at once. */
static int add_entries(struct node *folder, enum list_mode mode, FILE *listing)
{
    char *line = NULL;
    int error = 0;
    bool is_whole = false;
    for (size_t capacity = 0; !error && getline(&line, &capacity, listing) > 0;) {
        is_whole = line[0] == ']';
        if (line[0] != '{')
            continue;
        json_t *entry = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
        error = add_entry(folder, entry, mode);
        json_decref(entry);
    }
    free(line);
    return error || is_whole ? error : -EPROTO;
}

/* A walk that visits each node after its children starts at the deepest first child. */
static struct node *deepest(struct node *node)
{
    while (node->children)
        node = node->children;
    return node;
}

static struct node *next_in_walk(const struct node *node)
{
    return node->hh.next ? deepest(node->hh.next) : node->parent;
}

static void mark_surveyed(struct node *folder)
{
    for (struct node *node = deepest(folder); node != folder->parent;
         node = node == folder ? folder->parent : next_in_walk(node))
        node->facts.is_listed = node->facts.is_surveyed = true;
}

int catalog_add_listing(const struct url *url, enum list_mode mode, FILE *listing)
{
    struct node *node = make_node(url);
    if (!node)
        return -ENOMEM;
    if (mode == LIST_ITSELF) {
        json_t *entry = json_loadf(listing, 0, NULL);
        int error = add_entry(node, entry, mode);
        json_decref(entry);
        return error;
    }
    int error = add_entries(node, mode, listing);
    if (mode == LIST_FILES)
        return error;
    if (!error && !*url_key(url))
        mark_folders(node, (struct timespec){0});
    if (!error && mode == LIST_TREE)
        mark_surveyed(node);
    node->facts.is_listed |= !error;
    return error;
}

static void remove_tree(struct node *root)
{
    for (struct node *node = deepest(root), *next; node; node = next) {
        next = node == root ? NULL : next_in_walk(node);
        HASH_DEL(node->parent->children, node);
        free(node); // NOLINT(clang-analyzer-unix.Malloc): no URL leads to `top`.
    }
}

/* The folders above no longer know all their names. */
void catalog_forget(const struct url *url)
{
    const char *rest;
    struct node *node = nearest(url, &rest);
    struct node *above = *rest ? node : node->parent;
    if (!*rest)
        remove_tree(node);
    if (above->facts.presence != PRESENCE_FOLDER)
        above->facts.presence = PRESENCE_UNKNOWN;
    for (; above; above = above->parent)
        above->facts.is_listed = above->facts.is_surveyed = false;
}
