/* A shuffle's finding and figures as text. */
#include "base/json.h"
#include "base/quantity.h"
#include "tools/cli/cli.h"
#include "tools/cli/skew_explanation.h"
#include "tools/cli/skew_output.h"
#include "tools/cli/skew_words.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    BARS_SHOWN = 24,
    BAR_WIDTH = 50,
    KEYS_SHOWN = 5,
    READERS_SHOWN = 5,
    EMPTY_RUNS_SHOWN = 12
};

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

static void print_line(struct page *page)
{
    print_text(page);
    putchar('\n');
}

/* Many inputs can give one key, so their counts rule out no hot key. */
static void print_no_hot_key(const struct hot_keys *keys)
{
    const char *counted = keys->maps_without_data > 0 ? "what is left of it" : "it";
    if (keys->basis == KEY_BY_INPUTS)
        printf("; no input of the key has 1%% of %s, but the key itself may", counted);
    else
        printf("; no key has 1%% of %s", counted);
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
        print_no_hot_key(keys);
    putchar('\n');
}

static void print_hot(const struct shuffle_stats *stats, struct page *page,
                      const struct hot_reducer *hot)
{
    double percent = 100.0 * (double)hot->bytes / (double)stats->total;
    if (page->causes->keys && page->causes->keys->key.count > 0) {
        printf("  hot: reducer %zu has %.0f%% of all", hot->reducer, percent);
        print_hot_keys(page, hot->reducer);
        printf("       %s; most from map", size_text(hot->bytes).text);
    } else {
        printf("  hot: reducer %zu has %s, %.0f%% of all; most from map", hot->reducer,
               size_text(hot->bytes).text, percent);
    }
    for (int i = 0; i < TOP_MAPS && hot->top_maps[i].bytes > 0; i++)
        printf("%s %" PRId64 " (%s)", i > 0 ? "," : "", hot->top_maps[i].index->map,
               size_text(hot->top_maps[i].bytes).text);
    putchar('\n');
}

static void print_hottest(const struct shuffle_stats *stats, struct page *page)
{
    for (int i = 0; i < TOP_REDUCERS && stats->hottest[i]; i++)
        print_hot(stats, page, stats->hottest[i]);
    if (stats->hot_count > TOP_REDUCERS)
        printf("  and %zu more hot reducers\n", stats->hot_count - TOP_REDUCERS);
    if (stats->hot_count == 0)
        puts(stats->precision == SIZES_AVERAGED ? "  cannot tell whether a reducer is hot"
                                                : "  no hot reducer");
}

static void print_readers(struct page *page)
{
    const struct logged_shuffle *logged = page->causes->logged;
    for (size_t i = 0; logged && i < MIN(logged->reader_count, READERS_SHOWN); i++) {
        const struct logged_reader *reader = &logged->readers[i];
        put_format(&page->text, "  read by stage %" PRId64 ": ", reader->stage);
        put_reader(&page->text, reader);
        print_line(page);
    }
    if (logged && logged->reader_count > READERS_SHOWN)
        printf("  and by %zu more\n", logged->reader_count - READERS_SHOWN);
}

static void print_widest_column(struct page *page)
{
    const struct hot_keys *keys = page->causes->keys;
    if (!keys->column_shares || keys->column_count < 2)
        return;
    size_t widest = 0;
    for (size_t i = 1; i < keys->column_count; i++)
        if (keys->column_shares[i] > keys->column_shares[widest])
            widest = i;
    put_string(&page->text, "  widest column: ");
    causes_put_column(&page->text, page->causes, widest);
    put_string(&page->text, ", with ");
    put_percent(&page->text, keys->column_shares[widest]);
    put_string(&page->text, " of the bytes");
    print_line(page);
}

static void print_key(struct page *page)
{
    put_string(&page->text, "  ");
    causes_put_key(&page->text, page->causes);
    print_line(page);
    print_widest_column(page);
    if (page->causes->keys->maps_without_data > 0)
        printf("  no data file: %zu of the maps, which count in the sizes but not in the keys\n",
               page->causes->keys->maps_without_data);
}

static void print_precision(const struct shuffle_stats *stats)
{
    if (stats->precision == SIZES_ESTIMATED)
        puts("  note: the sizes are the driver's estimates, up to 10% high");
    else if (stats->precision == SIZES_AVERAGED && stats->sampled_maps > 0)
        printf("  note: the sizes are estimates from %zu of the maps; for the rest the driver has "
               "only averages, which hide skew\n",
               stats->sampled_maps);
    else if (stats->precision == SIZES_AVERAGED)
        puts("  note: the sizes are estimates from the driver's averages, which hide skew; --keys "
             "measures some maps");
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
    if (stats->replaced > 0)
        printf("  computed again: %zu map%s, counted once\n", stats->replaced,
               stats->replaced == 1 ? "" : "s");
    if (stats->copies > 0)
        printf("  copies: %zu, not counted\n", stats->copies);
    if (stats->may_repeat_maps)
        puts("  note: a map that Spark computed again may count twice; the files cannot tell");
}

static void print_bar(const struct shuffle_stats *stats, size_t first, size_t end)
{
    static const char bar[BAR_WIDTH + 1] = "##################################################";
    uint64_t largest = stats->reducer_bytes[shuffle_stats_peak(stats, first, end)];
    char label[48];
    if (end - first == 1)
        snprintf(label, sizeof label, "%zu", first);
    else
        snprintf(label, sizeof label, "%zu-%zu", first, end - 1);
    int length = (int)(BAR_WIDTH * (double)largest / (double)stats->max);
    printf("  %11s %5s %.*s%s\n", label, size_text(largest).text, MAX(length, largest > 0), bar,
           shuffle_stats_has_hot(stats, first, end) ? " hot" : "");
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
    if (page->causes->logged && page->causes->logged->doubt) {
        fputs("\n  no Exchange is named: ", stdout);
        cli_put_text(page->causes->logged->doubt, stdout);
    }
}

void skew_print_totals(FILE *out, const struct shuffle_stats *stats, char mark)
{
    fprintf(out, "%s from %zu map%s to %zu reducer%s%c median %s, maximum %s",
            size_text(stats->total).text, stats->maps, stats->maps == 1 ? "" : "s", stats->reducers,
            stats->reducers == 1 ? "" : "s", mark, size_text((uint64_t)stats->median).text,
            size_text(stats->max).text);
}

bool skew_print(const struct shuffle_stats *stats, const struct causes *causes, bool draws_bars)
{
    struct page page = {.causes = causes};
    print_title(stats, &page);
    fputs("\n  ", stdout);
    skew_print_totals(stdout, stats, ';');
    putchar('\n');
    print_hottest(stats, &page);
    if (causes->keys)
        print_key(&page);
    print_readers(&page);
    print_empty(stats);
    print_repeats(stats);
    print_precision(stats);
    if (draws_bars && stats->max > 0)
        print_bars(stats);
    bool has_memory = !page.text.has_failed;
    builder_free(&page.text);
    return has_memory;
}

/* Frees its text. */
static bool print_explanation(struct explanation *explanation)
{
    bool has_memory = !explanation->text.has_failed;
    for (size_t i = 0; has_memory && i < explanation->count; i++) {
        if (i > 0)
            printf("  %-8s ", explanation->lines[i].label);
        cli_put_text(explanation_text(explanation, i), stdout);
        putchar('\n');
    }
    builder_free(&explanation->text);
    return has_memory;
}

bool skew_explain(const struct shuffle_stats *stats, const struct causes *causes)
{
    struct explanation explanation;
    explanation_write(&explanation, stats, causes);
    return print_explanation(&explanation);
}

bool skew_explain_stage(const struct stage_finding *finding)
{
    struct explanation explanation;
    explanation_write_stage(&explanation, finding, false);
    return print_explanation(&explanation);
}
