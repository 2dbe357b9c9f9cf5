/* A shuffle's figures as JSON, and as text. */
#include "base/json_text.h"
#include "base/size_text.h"
#include "spark/sql/spelling.h"
#include "tools/cli/cli.h"
#include "tools/cli/skew_output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BARS_SHOWN = 24,
    BAR_WIDTH = 50,
    HOT_SHOWN = 10,
    KEYS_SHOWN = 5,
    EMPTY_RUNS_SHOWN = 12
};

/* An array that could not grow becomes NULL, which fails the json_pack() that it goes to. */
static void append(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) == 0)
        return;
    json_decref(*array);
    *array = NULL;
}

static json_t *top_maps_json(const struct hot_reducer *hot)
{
    json_t *maps = json_array();
    for (const struct top_map *top_map = hot->top_maps;
         top_map < hot->top_maps + TOP_MAPS && top_map->bytes; top_map++)
        append(&maps, json_pack("{sI sI}", "map", (json_int_t)top_map->index->map, "bytes",
                                (json_int_t)top_map->bytes));
    return json_pack("{sI so}", "reducer", (json_int_t)hot->reducer, "maps", maps);
}

static json_t *identical_json(const struct shuffle_stats *stats)
{
    json_t *sets = json_array();
    const struct map_digest *end = stats->identical + stats->identical_count;
    for (const struct map_digest *map = stats->identical; map < end;) {
        json_t *set = json_array();
        for (int64_t first = map->map; map < end && map->first_alike == first; map++)
            append(&set, json_integer(map->map));
        append(&sets, set);
    }
    return sets;
}

static json_t *figures_json(const struct shuffle_stats *stats)
{
    json_t *bytes = json_array();
    json_t *empty = json_array();
    json_t *hot = json_array();
    json_t *top_maps = json_array();
    for (size_t reducer = 0; reducer < stats->reducers; reducer++) {
        append(&bytes, json_integer((json_int_t)stats->reducer_bytes[reducer]));
        if (stats->reducer_bytes[reducer] == 0)
            append(&empty, json_integer((json_int_t)reducer));
    }
    for (size_t i = 0; i < stats->hot_count; i++) {
        append(&hot, json_integer((json_int_t)stats->hot[i].reducer));
        append(&top_maps, top_maps_json(&stats->hot[i]));
    }
    const struct map_index *first = stats->indexes;
    /* clang-format off */
    return json_pack("{so so si sI sI sb so sI sI sI so so so so}",
        "app", json_text(first->has_app ? first->group : NULL),
        "path", json_text(first->has_app ? NULL : first->group),
        "shuffle", first->shuffle,
        "maps", (json_int_t)stats->maps,
        "copies", (json_int_t)stats->copies,
        "may_repeat_maps", stats->may_repeat_maps,
        "identical_maps", identical_json(stats),
        "bytes", (json_int_t)stats->total,
        "median", (json_int_t)stats->median,
        "max", (json_int_t)stats->max,
        "hot_reducers", hot,
        "hot_maps", top_maps,
        "empty_reducers", empty,
        "reducer_bytes", bytes);
    /* clang-format on */
}

bool skew_print_json(const struct shuffle_stats *stats, const struct causes *causes)
{
    json_auto_t *figures = figures_json(stats);
    char *object = json_dumps(figures, JSON_COMPACT);
    if (!object)
        return false;
    struct builder line = {.start = NULL};
    struct builder safe = {.start = NULL};
    put_bytes(&line, object, strlen(object) - 1);
    causes_put_json(&line, causes);
    put_string(&line, "}\n");
    json_put_for_terminal(&safe, built(&line));
    bool has_memory = !line.has_failed && !safe.has_failed;
    if (has_memory)
        fwrite(safe.start, 1, safe.size, stdout);
    free(object);
    builder_free(&line);
    builder_free(&safe);
    return has_memory;
}

/* The words of the causes are put together in `text`, and then printed. */
struct page {
    const struct causes *causes;
    struct builder text;
};

static void print_text(struct page *page)
{
    cli_put_text(builder_string(&page->text), stdout);
    page->text.size = 0;
}

static void print_hot_keys(struct page *page, size_t reducer)
{
    const struct hot_keys *keys = page->causes->keys;
    size_t count = 0;
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->all[i].reducer != reducer || count++ >= KEYS_SHOWN)
            continue;
        fputs(count == 1 ? "; " : "\n       ", stdout);
        causes_put_hot_key(&page->text, page->causes, &keys->all[i]);
        print_text(page);
    }
    if (count > KEYS_SHOWN)
        printf("\n       and %zu more with 1%% or more", count - KEYS_SHOWN);
    if (count == 0)
        printf("; no key has 1%% of %s", keys->maps_without_data > 0 ? "what is left of it" : "it");
    putchar('\n');
}

static void print_hot(const struct shuffle_stats *stats, struct page *page,
                      const struct hot_reducer *hot)
{
    uint64_t bytes = stats->reducer_bytes[hot->reducer];
    double percent = 100.0 * (double)bytes / (double)stats->total;
    if (page->causes->keys && page->causes->keys->key.count > 0) {
        printf("  hot: reducer %zu has %.0f%% of all", hot->reducer, percent);
        print_hot_keys(page, hot->reducer);
        printf("       %s; most from map", size_text(bytes).text);
    } else {
        printf("  hot: reducer %zu has %s, %.0f%% of all; most from map", hot->reducer,
               size_text(bytes).text, percent);
    }
    for (int i = 0; i < TOP_MAPS && hot->top_maps[i].bytes > 0; i++)
        printf("%s %" PRId64 " (%s)", i > 0 ? "," : "", hot->top_maps[i].index->map,
               size_text(hot->top_maps[i].bytes).text);
    putchar('\n');
}

static bool is_hotter(const struct shuffle_stats *stats, const struct hot_reducer *a,
                      const struct hot_reducer *b)
{
    uint64_t first = stats->reducer_bytes[a->reducer];
    uint64_t second = stats->reducer_bytes[b->reducer];
    return first != second ? first > second : a < b;
}

static void print_hottest(const struct shuffle_stats *stats, struct page *page)
{
    const struct hot_reducer *last = NULL;
    for (size_t shown = 0; shown < MIN(stats->hot_count, HOT_SHOWN); shown++) {
        const struct hot_reducer *next = NULL;
        for (const struct hot_reducer *hot = stats->hot; hot < stats->hot + stats->hot_count; hot++)
            if ((!last || is_hotter(stats, last, hot)) && (!next || is_hotter(stats, hot, next)))
                next = hot;
        if (next)
            print_hot(stats, page, next);
        last = next;
    }
    if (stats->hot_count > HOT_SHOWN)
        printf("  and %zu more hot reducers\n", stats->hot_count - HOT_SHOWN);
    if (stats->hot_count == 0)
        puts("  no hot reducer");
}

static void print_empty(const struct shuffle_stats *stats)
{
    if (stats->empty_count == 0)
        return;
    printf("  empty: %zu reducer%s:", stats->empty_count, stats->empty_count == 1 ? "" : "s");
    int runs = 0;
    for (size_t first = 0, end; first < stats->reducers && runs <= EMPTY_RUNS_SHOWN;
         first = end + 1) {
        for (end = first; end < stats->reducers && stats->reducer_bytes[end] == 0;)
            end++;
        if (end == first)
            continue;
        if (runs++ == EMPTY_RUNS_SHOWN)
            printf(" ...");
        else if (end - first == 1)
            printf(" %zu", first);
        else
            printf(" %zu-%zu", first, end - 1);
    }
    putchar('\n');
}

static void print_repeats(const struct shuffle_stats *stats)
{
    if (stats->copies > 0)
        printf("  copies: %zu, not counted\n", stats->copies);
    if (stats->may_repeat_maps)
        puts("  note: a map that Spark computed again may count twice; the files cannot tell");
}

static void print_bar(const struct shuffle_stats *stats, size_t first, size_t end)
{
    static const char bar[BAR_WIDTH + 1] = "##################################################";
    uint64_t largest = 0;
    for (size_t reducer = first; reducer < end; reducer++)
        largest = MAX(largest, stats->reducer_bytes[reducer]);
    char label[48];
    if (end - first == 1)
        snprintf(label, sizeof label, "%zu", first);
    else
        snprintf(label, sizeof label, "%zu-%zu", first, end - 1);
    int length = (int)(BAR_WIDTH * (double)largest / (double)stats->max);
    bool has_hot = false;
    for (size_t i = 0; i < stats->hot_count; i++)
        has_hot |= stats->hot[i].reducer >= first && stats->hot[i].reducer < end;
    printf("  %11s %5s %.*s%s\n", label, size_text(largest).text, MAX(length, largest > 0), bar,
           has_hot ? " hot" : "");
}

static void print_bars(const struct shuffle_stats *stats)
{
    size_t step = howmany(stats->reducers, BARS_SHOWN);
    printf("\n  %11s %5s\n", step > 1 ? "REDUCERS" : "REDUCER", step > 1 ? "MAX" : "SIZE");
    for (size_t first = 0; first < stats->reducers; first += step)
        print_bar(stats, first, MIN(first + step, stats->reducers));
}

static void print_title(const struct shuffle_stats *stats, struct page *page)
{
    const struct history *history = page->causes->history;
    printf("Shuffle %d", stats->indexes->shuffle);
    causes_put_query(&page->text, page->causes);
    bool has_query = page->text.size > 0;
    if (has_query) {
        fputs(", ", stdout);
        print_text(page);
        fputs("\n  application ", stdout);
        json_put_text(&page->text, bytes_of(history->app_name ? history->app_name : ""));
        print_text(page);
    }
    if (stats->indexes->group) {
        const char *before_app = has_query ? ", " : " of ";
        fputs(stats->indexes->has_app ? before_app : " in ", stdout);
        cli_put_text(stats->indexes->group, stdout);
    }
    if (history && history->is_read && !has_query)
        fputs("\n  the event log does not have its tasks", stdout);
}

static void print_replaced(const struct logged_shuffle *logged)
{
    size_t count = 0;
    for (size_t i = 0; logged && i < logged->map_count; i++)
        count += logged->maps[i].is_replaced;
    if (count > 0)
        printf("  computed again: %zu map%s, counted once\n", count, count == 1 ? "" : "s");
}

bool skew_print(const struct shuffle_stats *stats, const struct causes *causes, bool draws_bars)
{
    struct page page = {.causes = causes};
    print_title(stats, &page);
    printf("\n  %s from %zu map%s to %zu reducer%s; median %s, maximum %s\n",
           size_text(stats->total).text, stats->maps, stats->maps == 1 ? "" : "s", stats->reducers,
           stats->reducers == 1 ? "" : "s", size_text((uint64_t)stats->median).text,
           size_text(stats->max).text);
    print_hottest(stats, &page);
    if (causes->keys) {
        fputs("  ", stdout);
        causes_put_key(&page.text, causes);
        print_text(&page);
        putchar('\n');
    }
    if (causes->keys && causes->keys->maps_without_data > 0)
        printf("  no data file: %zu of the maps, which count in the sizes but not in the keys\n",
               causes->keys->maps_without_data);
    print_empty(stats);
    print_replaced(causes->logged);
    print_repeats(stats);
    if (draws_bars && stats->max > 0)
        print_bars(stats);
    bool has_memory = !page.text.has_failed;
    builder_free(&page.text);
    return has_memory;
}
