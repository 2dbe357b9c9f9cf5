/* Makes the text of a plan into steps, in which an Exchange goes by its "[plan_id=N]". */
#include "spark/events/plan_steps.h"
#include "spark/events/ui.h"

struct walk {
    const struct plan_node *root;
    const struct plan_node *sought;
    struct builder places; /* of struct plan_step *: the sought node, and its reuses */
    struct arena arena;
};

/* A reuse's paragraph starts "ReusedExchange [Reuses operator id: 3]". */
static const struct plan_node *original_of(const struct walk *walk, const struct plan_node *node)
{
    struct bytes text = node->details;
    if (!text_take(&text, "ReusedExchange [Reuses operator id: "))
        return node;
    int64_t number = text_take_number(&text);
    for (const struct plan_node *each = walk->root; each; each = each->next)
        if (each->number == number && plan_node_is(each, "Exchange"))
            return each;
    return node;
}

/* NOLINTNEXTLINE(misc-no-recursion): PLAN_MAX_DEPTH bounds it. */
static struct plan_step *add_steps(struct walk *walk, const struct plan_node *node,
                                   struct plan_step *parent, struct plan_step *previous)
{
    const struct plan_node *original = original_of(walk, node);
    struct plan_step *step = plan_step_add(parent, previous, original->name, &walk->arena);
    if (!step)
        return NULL;
    step->node = original;
    step->arguments = plan_field(original, "Arguments");
    if (plan_node_is(original, "Exchange")) {
        struct bytes id = step->arguments;
        text_take_until(&id, "[plan_id=");
        step->exchange = text_take_number(&id);
    }
    if (original->details.start == walk->sought->details.start)
        put_bytes(&walk->places, (const void *)&step, sizeof(struct plan_step *));
    struct plan_step *last = NULL;
    for (const struct plan_node *child = node->child; child; child = child->sibling)
        last = add_steps(walk, child, step, last);
    return step;
}

bool ui_note_consumer(const struct ui *ui, const struct plan_node *exchange,
                      struct logged_shuffle *shuffle)
{
    struct walk walk = {ui->query.root, .sought = exchange};
    for (const struct plan_node *node = walk.root; node; node = node->next)
        if (node->is_root)
            add_steps(&walk, node, NULL, NULL);
    bool is_whole = !walk.arena.has_failed && !walk.places.has_failed;
    struct plan_step *const *places = (struct plan_step **)walk.places.start;
    for (size_t i = 0; is_whole && i < walk.places.size / sizeof(struct plan_step *); i++)
        consumer_note(shuffle, places[i], 1);
    builder_free(&walk.places);
    arena_free(&walk.arena);
    return is_whole;
}
