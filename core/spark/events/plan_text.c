#include "spark/events/plan_text.h"

#include <ctype.h>
#include <stdlib.h>

bool text_take(struct bytes *text, const char *prefix)
{
    bool is_there = bytes_start_with(*text, bytes_of(prefix));
    if (is_there)
        *text = text_from(*text, strlen(prefix));
    return is_there;
}

bool text_drop(struct bytes *text, const char *suffix)
{
    size_t size = strlen(suffix);
    bool is_there =
        text->size >= size && bytes_equal(text_from(*text, text->size - size), bytes_of(suffix));
    if (is_there)
        text->size -= size;
    return is_there;
}

int64_t text_take_number(struct bytes *text)
{
    int64_t number = 0;
    size_t at = 0;
    for (; at < text->size && isdigit(text->start[at]); at++) {
        if (at == 18)
            return -1;
        number = number * 10 + (text->start[at] - '0');
    }
    *text = text_from(*text, at);
    return at > 0 ? number : -1;
}

static size_t find(struct bytes text, const char *part)
{
    const uint8_t *at = text.size > 0 ? memmem(text.start, text.size, part, strlen(part)) : NULL;
    return at ? (size_t)(at - text.start) : text.size;
}

struct bytes text_take_until(struct bytes *text, const char *separator)
{
    struct bytes head = text_before(*text, find(*text, separator));
    *text = text_from(*text, head.size + strlen(separator));
    return head;
}

size_t text_find_outside(struct bytes text, const char *sought)
{
    long open = 0;
    for (size_t at = 0; at < text.size; open += text_nesting(text.start[at++]))
        if (open == 0 && text.start[at] == (uint8_t)*sought &&
            bytes_start_with(text_from(text, at), bytes_of(sought)))
            return at;
    return text.size;
}

bool text_has(struct bytes text, const char *part)
{
    return find(text, part) < text.size;
}

bool text_is_among(struct bytes word, const char *words)
{
    for (struct bytes rest = bytes_of(words); rest.size > 0;)
        if (bytes_equal(text_take_until(&rest, " "), word))
            return true;
    return false;
}

size_t attribute_id_size(struct bytes text)
{
    struct bytes rest = text;
    if (!text_take(&rest, "#") || text_take_number(&rest) < 0)
        return 0;
    text_take(&rest, "L");
    struct bytes delay = rest;
    if (text_take(&delay, "-T") && text_take_number(&delay) >= 0 && text_take(&delay, "ms"))
        rest = delay;
    return text.size - rest.size;
}

size_t attribute_name_size(struct bytes text)
{
    const uint8_t *mark = text.size > 0 ? memrchr(text.start, '#', text.size) : NULL;
    size_t size = mark ? (size_t)(mark - text.start) : text.size;
    return size + attribute_id_size(text_from(text, size)) == text.size ? size : text.size;
}

size_t inner_id_size(struct bytes text, size_t at)
{
    size_t size = text.start[at] == '#' ? attribute_id_size(text_from(text, at)) : 0;
    uint8_t next = at + size < text.size ? text.start[at + size] : ' ';
    return isalnum(next) || next == '#' ? 0 : size;
}

void put_without_ids(struct builder *out, struct bytes text)
{
    for (size_t at = 0; at < text.size;) {
        size_t skipped = id_follows_name(text, at) ? inner_id_size(text, at) : 0;
        if (skipped == 0)
            put_byte(out, text.start[at++]);
        at += skipped;
    }
}

void put_attribute_name(struct builder *out, struct bytes attribute)
{
    struct bytes name = text_before(attribute, attribute_name_size(attribute));
    if (text_has(name, "("))
        put_without_ids(out, name);
    else
        put_bytes(out, name.start, name.size);
}

const char *text_keep(struct builder *text, struct arena *arena)
{
    const char *copy = arena_copy(arena, text->start, text->size);
    arena->has_failed |= text->has_failed;
    builder_free(text);
    return copy ? copy : "";
}

/* ---- Lists ---- */

/* Each way finds more commas within items than the next, and so is surer when the count is right.
 */
enum splitting {
    AT_EACH_ID,
    AT_OUTER_IDS,
    AT_OUTER_COMMAS
};

/* Returns the number of items, and stores them unless `items` is NULL. */
static size_t split(struct bytes text, enum splitting way, struct bytes *items)
{
    size_t count = 0;
    size_t id_end = SIZE_MAX;
    long open = 0;
    for (size_t start = 0, at = 0; text.size > 0 && at <= text.size; at++) {
        struct bytes rest = text_from(text, at);
        bool is_end =
            at == text.size ||
            (rest.start[0] == ',' && bytes_start_with(rest, bytes_of(", ")) &&
             (way == AT_EACH_ID || open == 0) && (way == AT_OUTER_COMMAS || at == id_end));
        if (is_end) {
            if (items)
                items[count] = text_from(text_before(text, at), start);
            count++;
            start = at + 2;
        } else if (rest.start[0] == '#') {
            id_end = at + attribute_id_size(rest);
        } else {
            open += text_nesting(rest.start[0]);
            open += way == AT_OUTER_IDS && open < 0; /* a bracket in a name closes nothing */
        }
    }
    return count;
}

static struct plan_list list_of(struct bytes text, enum splitting way, struct arena *arena)
{
    struct bytes *items = arena_array(arena, split(text, way, NULL), sizeof *items);
    return (struct plan_list){items, .count = items ? split(text, way, items) : 0};
}

/* What follows `label` and `mark` on the first line of the paragraph that starts with them. */
static struct bytes line_after(const struct plan_node *node, const char *label, const char *mark)
{
    for (struct bytes rest = node->details; rest.size > 0;) {
        struct bytes line = text_take_until(&rest, "\n");
        if (text_take(&line, label) && text_take(&line, mark))
            return line;
    }
    return bytes_of("");
}

struct bytes plan_field(const struct plan_node *node, const char *label)
{
    return line_after(node, label, ": ");
}

struct plan_list plan_list(const struct plan_node *node, const char *label, struct arena *arena)
{
    if (bytes_equal(plan_field(node, label), bytes_of("[]")))
        return list_of(bytes_of(""), AT_EACH_ID, arena);
    struct bytes text = line_after(node, label, " [");
    int64_t count = text_take_number(&text);
    if (!text_take(&text, "]: [") || text.size == 0 || text.start[--text.size] != ']')
        return (struct plan_list){.items = NULL};
    /* All lists but that of an aggregate's functions have an id at the end of each item. */
    if (strcmp(label, "Functions") != 0)
        return plan_split(text, (size_t)count, arena);
    return (int64_t)split(text, AT_OUTER_COMMAS, NULL) == count
               ? list_of(text, AT_OUTER_COMMAS, arena)
               : (struct plan_list){.items = NULL};
}

struct plan_list plan_split(struct bytes text, size_t count, struct arena *arena)
{
    for (enum splitting way = AT_EACH_ID; way <= AT_OUTER_IDS; way++)
        if (split(text, way, NULL) == count)
            return list_of(text, way, arena);
    return (struct plan_list){.items = NULL};
}

struct plan_list plan_bare_list(struct bytes text, struct arena *arena)
{
    if (!text_take(&text, "[") || text_find_outside(text, "]") == text.size)
        return (struct plan_list){.items = NULL};
    struct plan_list list =
        list_of(text_before(text, text_find_outside(text, "]")), AT_OUTER_COMMAS, arena);
    struct bytes last = list.count > 0 ? list.items[list.count - 1] : bytes_of("");
    int64_t cut = text_take(&last, "... ") ? text_take_number(&last) : -1;
    if (cut > 0 && text_take(&last, " more field")) {
        list.count--;
        list.cut = (size_t)cut;
    }
    return list;
}

/* ---- The tree ---- */

bool plan_node_is(const struct plan_node *node, const char *operators)
{
    struct bytes name = node->name;
    return text_is_among(text_take_until(&name, " "), operators);
}

void plan_seek_operator(struct bytes *name)
{
    while (name->size > 0) {
        while (name->size > 0 && strchr(" :+-", name->start[0]))
            *name = text_from(*name, 1);
        if (text_take(name, "*("))
            text_take_until(name, ") ");
        struct bytes rest = *name;
        struct bytes line = text_take_until(&rest, "\n");
        if (!text_take(&line, "== ") && !text_is_among(text_take_until(&line, " "), PLAN_WRAPPERS))
            return;
        *name = rest;
    }
}

struct paragraph {
    int64_t number;
    struct bytes text;
};

struct ancestor {
    struct plan_node *node;
    struct plan_node **end; /* of its children */
    size_t indent;
    size_t depth;
};

struct parser {
    struct arena *arena;
    struct plan_node **end;
    struct builder paragraphs;
    struct ancestor *path; /* from the root to the last line */
    size_t length;
    struct builder adaptive; /* a stack of the nodes whose initial plans are yet to come */
};

/* The line is "NAME (7)", perhaps with statistics or a note on columnar batches after it. */
static struct plan_node *add_node(struct parser *parser, struct bytes line)
{
    struct plan_node *node = arena_array(parser->arena, 1, sizeof *node);
    if (!node)
        return NULL;
    text_take(&line, "* ");
    node->statistics = line;
    line = text_take_until(&node->statistics, ", Statistics(");
    line = text_take_until(&line, " (columnarIn=");
    const uint8_t *bracket = memrchr(line.start, '(', line.size);
    node->name = text_before(line, bracket ? (size_t)(bracket - line.start) : line.size);
    struct bytes number = text_from(line, node->name.size + 1);
    node->name = bytes_trimmed(node->name);
    node->number = text_take_number(&number);
    *parser->end = node;
    parser->end = &node->next;
    return node;
}

/* Returns the parent of the node below a heading. `last` is that of the line above the heading. */
static struct ancestor *follow_heading(struct parser *parser, struct bytes heading,
                                       struct ancestor *last, struct plan_node *node)
{
    struct builder *stack = &parser->adaptive;
    struct plan_node *adaptive = last ? last->node : NULL;
    if (!text_take(&heading, "Initial")) {
        put_bytes(stack, (const void *)&adaptive, sizeof(void *));
        return last;
    }
    if (stack->size > 0) {
        stack->size -= sizeof(void *);
        memcpy((void *)&adaptive, stack->start + stack->size, sizeof(void *));
        if (adaptive)
            adaptive->initial = node;
    }
    return NULL;
}

/*
 * An adaptive plan has two trees, each under a heading, and their indents say nothing of whose they
 * are. The one that runs comes first, and is its child. The initial one is left without a parent.
 */
static bool read_tree(struct parser *parser, struct bytes lines)
{
    struct bytes heading = {.size = 0};
    for (parser->length = 0; lines.size > 0;) {
        struct bytes line = text_take_until(&lines, "\n");
        size_t indent = 0;
        while (indent < line.size && strchr(" :+-", line.start[indent]))
            indent++;
        line = text_from(line, indent);
        if (text_take(&line, "== ")) {
            heading = line;
            continue;
        }
        struct plan_node *node = add_node(parser, line);
        struct ancestor *last = parser->length > 0 ? &parser->path[parser->length - 1] : NULL;
        while (parser->length > 0 && parser->path[parser->length - 1].indent >= indent)
            parser->length--;
        struct ancestor *parent = parser->length > 0 ? &parser->path[parser->length - 1] : NULL;
        if (heading.size > 0)
            parent = follow_heading(parser, heading, last, node);
        size_t depth = parent ? parent->depth + 1 : 0;
        if (!node || depth == PLAN_MAX_DEPTH || parser->length == PLAN_MAX_DEPTH)
            return false;
        node->is_root = !last;
        if (parent) {
            *parent->end = node;
            parent->end = &node->sibling;
        }
        parser->path[parser->length++] = (struct ancestor){node, &node->child, indent, depth};
        heading.size = 0;
    }
    return true;
}

static bool read_paragraph(struct parser *parser, struct bytes text)
{
    while (text_take(&text, "\n"))
        continue;
    if (text_take(&text, "== Physical Plan ==") || text_take(&text, "Subquery:")) {
        text_take_until(&text, "\n");
        return read_tree(parser, text);
    }
    int64_t number = text_take(&text, "(") ? text_take_number(&text) : -1;
    if (number >= 0 && text_take(&text, ") "))
        put_bytes(&parser->paragraphs, &(struct paragraph){number, text}, sizeof(struct paragraph));
    return true;
}

static int compare_paragraphs(const void *first, const void *second)
{
    return ORDER(((const struct paragraph *)first)->number,
                 ((const struct paragraph *)second)->number);
}

/* Queries that share a cached plan renumber its nodes, so a number may be another's too. */
static void attach_paragraphs(struct plan_node *node, struct paragraph *all, size_t count)
{
    qsort(all, count, sizeof *all, compare_paragraphs);
    for (size_t first = 0, end; first < count; first = end) {
        bool agree = true;
        for (end = first + 1; end < count && all[end].number == all[first].number; end++)
            agree &= bytes_equal(all[end].text, all[first].text);
        for (size_t i = first; !agree && i < end; i++)
            all[i].text.size = 0;
    }
    for (; node; node = node->next) {
        const struct paragraph *found = bsearch(&(struct paragraph){.number = node->number}, all,
                                                count, sizeof *all, compare_paragraphs);
        struct bytes name = node->name;
        if (found && bytes_start_with(found->text, text_take_until(&name, " ")))
            node->details = found->text;
    }
}

const struct plan_node *plan_parse(struct bytes text, struct arena *arena)
{
    struct plan_node *root = NULL;
    struct parser parser = {arena, &root,
                            .path = arena_array(arena, PLAN_MAX_DEPTH, sizeof *parser.path)};
    bool is_plan = parser.path != NULL;
    while (is_plan && text.size > 0)
        is_plan = read_paragraph(&parser, text_take_until(&text, "\n\n"));
    arena->has_failed |= parser.paragraphs.has_failed || parser.adaptive.has_failed;
    is_plan &= parser.paragraphs.size > 0 && !arena->has_failed;
    if (is_plan)
        attach_paragraphs(root, (struct paragraph *)parser.paragraphs.start,
                          parser.paragraphs.size / sizeof(struct paragraph));
    builder_free(&parser.paragraphs);
    builder_free(&parser.adaptive);
    return is_plan ? root : NULL;
}
