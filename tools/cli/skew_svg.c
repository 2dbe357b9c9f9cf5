/* A shuffle's figures as a picture: each reducer's bytes, above a heat map of maps by reducers. */
#include "base/quantity.h"
#include "base/utf8.h"
#include "tools/cli/skew_output.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
    WIDTH = 900,
    PANEL_HEIGHT = 420,
    LEFT = 80,
    PLOT_WIDTH = 720,
    BARS_TOP = 76,
    BARS_HEIGHT = 66,
    HEAT_TOP = 150,
    HEAT_HEIGHT = 220,
    KEY_LEFT = LEFT + PLOT_WIDTH + 20,
    KEY_STEPS = 22,
    TITLE_CHARACTERS = 64,
    HOT_LABEL_WIDTH = 44,
    TICKS = 12,
    LINE_HEIGHT = 18,
    LINE_CHARACTERS = 120,
};

#define HOT_COLOUR "#c2410c"

static bool is_xml_character(uint32_t character)
{
    return character >= ' ' && character != 0xfffe && character != 0xffff;
}

static void put_text(FILE *out, const char *text, size_t most)
{
    for (size_t count = 0; *text && count < most; count++) {
        uint32_t character = utf8_next(&text);
        if (character >= ' ' && character < 0x7f && character != '<' && character != '>' &&
            character != '&')
            fputc((int)character, out);
        else
            fprintf(out, "&#%" PRIu32 ";",
                    is_xml_character(character) ? character : UTF8_REPLACEMENT);
    }
    if (*text)
        fputs("&#8230;", out);
}

/* Paths differ at their ends, so a long one loses its start. */
static void put_name(FILE *out, const char *name)
{
    size_t length = 0;
    for (const char *rest = name; *rest; length++)
        utf8_next(&rest);
    if (length > TITLE_CHARACTERS)
        fputs("&#8230;", out);
    for (; length > TITLE_CHARACTERS; length--)
        utf8_next(&name);
    put_text(out, name, TITLE_CHARACTERS);
}

static void label(FILE *out, double x, double y, const char *anchor, const char *text)
{
    fprintf(out, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor, text);
}

static void number_label(FILE *out, double x, double y, const char *anchor, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    label(out, x, y, anchor, text);
}

struct box {
    double x, y, width, height;
};

static void fill(FILE *out, struct box box, const char *colour)
{
    fprintf(out, "<rect x='%.1f' y='%.1f' width='%.2f' height='%.2f' fill='%s'/>\n", box.x, box.y,
            box.width, box.height, colour);
}

/* From pale to dark blue. The square root keeps small segments visible beside a hot one. */
static void shade(FILE *out, struct box box, double share)
{
    double depth = sqrt(share);
    char colour[16];
    snprintf(colour, sizeof colour, "#%02x%02x%02x", (unsigned)(222 - 214 * depth),
             (unsigned)(235 - 187 * depth), (unsigned)(247 - 140 * depth));
    fill(out, box, colour);
}

static void draw_title(FILE *out, const struct shuffle_stats *stats)
{
    static const char *const caveats[] = {
        [SIZES_EXACT] = "",
        [SIZES_ESTIMATED] = "; sizes are estimates",
        [SIZES_AVERAGED] = "; estimates from averages, which hide skew",
    };
    fprintf(out, "<text x='%d' y='28' font-size='16' font-weight='bold'>Shuffle %d", LEFT,
            stats->indexes->shuffle);
    if (stats->indexes->group) {
        fputs(stats->indexes->has_app ? " of " : " in ", out);
        put_name(out, stats->indexes->group);
    }
    fprintf(out, "</text>\n<text x='%d' y='48'>", LEFT);
    skew_print_totals(out, stats, ':');
    fprintf(out, ", %zu empty", stats->empty_count);
    if (stats->hot_count > 0 || stats->precision != SIZES_AVERAGED)
        fprintf(out, ", <tspan fill='%s'>%zu hot</tspan>",
                stats->hot_count > 0 ? HOT_COLOUR : "#222", stats->hot_count);
    fprintf(out, "%s%s</text>\n", caveats[stats->precision],
            stats->may_repeat_maps ? "; recomputed maps may count twice" : "");
}

/* Sets cells apart where they are large enough to spare the room. */
static double margin(double size)
{
    return size >= 12 ? 1 : 0;
}

static void draw_bars(FILE *out, const struct shuffle_stats *stats)
{
    double width = (double)PLOT_WIDTH / (double)stats->heat_columns;
    double gap = margin(width);
    double last_label = 0;
    for (size_t column = 0; column < stats->heat_columns; column++) {
        size_t peak = shuffle_stats_peak(stats, column * stats->reducers / stats->heat_columns,
                                         (column + 1) * stats->reducers / stats->heat_columns);
        uint64_t bytes = stats->reducer_bytes[peak];
        bool is_hot = shuffle_stats_has_hot(stats, peak, peak + 1);
        double height = MAX(BARS_HEIGHT * (double)bytes / (double)stats->max, 1);
        struct box bar = {LEFT + (double)column * width + gap, BARS_TOP + BARS_HEIGHT - height,
                          width - 2 * gap, height};
        if (bytes > 0)
            fill(out, bar, is_hot ? HOT_COLOUR : "#94a3b8");
        if (is_hot && bar.x - last_label >= HOT_LABEL_WIDTH) {
            fprintf(out, "<text x='%.1f' y='%.1f' text-anchor='middle' fill='%s'>%zu</text>\n",
                    bar.x + bar.width / 2, bar.y - 4, HOT_COLOUR, peak);
            last_label = bar.x;
        }
    }
    label(out, LEFT - 8, BARS_TOP + 9, "end", size_text(stats->max).text);
    label(out, KEY_LEFT, BARS_TOP + 32, "start", "bytes per");
    label(out, KEY_LEFT, BARS_TOP + 47, "start", "reducer");
}

static void draw_key(FILE *out, uint64_t largest)
{
    double top = HEAT_TOP + 22;
    double height = (HEAT_HEIGHT - 22.0) / KEY_STEPS;
    label(out, KEY_LEFT, HEAT_TOP + 12, "start", "segment");
    for (int step = 0; step < KEY_STEPS; step++)
        shade(out, (struct box){KEY_LEFT, top + step * height, 14, height},
              pow(1 - (double)step / (KEY_STEPS - 1), 2));
    label(out, KEY_LEFT + 20, top + 10, "start", size_text(largest).text);
    label(out, KEY_LEFT + 20, top + KEY_STEPS * height / 2 + 4, "start",
          size_text(largest / 4).text);
    label(out, KEY_LEFT + 20, HEAT_TOP + HEAT_HEIGHT, "start", "1B");
}

static void draw_heat(FILE *out, const struct shuffle_stats *stats)
{
    double width = (double)PLOT_WIDTH / (double)stats->heat_columns;
    double height = (double)HEAT_HEIGHT / (double)stats->heat_rows;
    struct box cell = {.width = width - 2 * margin(width), .height = height - 2 * margin(height)};
    for (size_t row = 0; row < stats->heat_rows; row++) {
        for (size_t column = 0; column < stats->heat_columns; column++) {
            uint64_t bytes = stats->heat[row * stats->heat_columns + column];
            cell.x = LEFT + (double)column * width + margin(width);
            cell.y = HEAT_TOP + (double)row * height + margin(height);
            if (bytes > 0)
                shade(out, cell, (double)bytes / (double)stats->heat_max);
        }
    }
    draw_key(out, stats->heat_max);
}

/* 1, 2, 5, 10 and so on. */
static size_t tick_step(size_t count)
{
    size_t step = 1;
    for (int round = 0; count > step * TICKS; round++)
        step = round % 3 == 1 ? step / 2 * 5 : step * 2;
    return step;
}

static void draw_axes(FILE *out, const struct shuffle_stats *stats)
{
    fprintf(out, "<rect x='%d' y='%d' width='%d' height='%d' fill='none' stroke='#94a3b8'/>\n",
            LEFT, HEAT_TOP, PLOT_WIDTH, HEAT_HEIGHT);
    for (size_t reducer = 0; reducer < stats->reducers; reducer += tick_step(stats->reducers))
        number_label(out, LEFT + PLOT_WIDTH * ((double)reducer + 0.5) / (double)stats->reducers,
                     HEAT_TOP + HEAT_HEIGHT + 16, "middle", reducer);
    for (size_t i = 0; i < stats->index_count; i += tick_step(stats->index_count))
        number_label(out, LEFT - 8,
                     HEAT_TOP + 4 + HEAT_HEIGHT * ((double)i + 0.5) / (double)stats->index_count,
                     "end", (uint64_t)stats->indexes[i].map);
    bool is_binned = stats->heat_rows < stats->index_count || stats->heat_columns < stats->reducers;
    label(out, LEFT + PLOT_WIDTH / 2.0, HEAT_TOP + HEAT_HEIGHT + 36, "middle",
          is_binned ? "reducer (each cell and bar shows the largest of several; white is empty)"
                    : "reducer (white is empty)");
    fprintf(out,
            "<text transform='translate(20 %d) rotate(-90)' text-anchor='middle'>map id</text>\n",
            HEAT_TOP + HEAT_HEIGHT / 2);
}

/* A long line is drawn in brief, and a viewer shows more of it when the pointer is on it. */
static void draw_line(FILE *out, size_t number, const char *colour, struct causes causes,
                      void (*put_line)(struct builder *, const struct causes *))
{
    struct builder full = {.start = NULL};
    struct builder shown = {.start = NULL};
    put_line(&full, &causes);
    causes.is_brief = full.size > LINE_CHARACTERS;
    put_line(&shown, &causes);
    fprintf(out, "<text x='%d' y='%zu' fill='%s'>", LEFT, 48 + number * LINE_HEIGHT, colour);
    put_text(out, builder_string(&shown), LINE_CHARACTERS);
    if (causes.is_brief) {
        fputs("<title>", out);
        put_text(out, builder_string(&full), SIZE_MAX);
        fputs("</title>", out);
    }
    fputs("</text>\n", out);
    builder_free(&full);
    builder_free(&shown);
}

static void put_hottest_key(struct builder *out, const struct causes *causes)
{
    put_string(out, "reducer ");
    put_decimal(out, causes->keys->all->reducer);
    put_string(out, ": ");
    causes_put_hot_key(out, causes, causes->keys->all);
    put_string(out, causes->schema ? "" : " (types inferred)");
}

static void draw_causes(FILE *out, const struct causes *causes)
{
    size_t line = 1;
    if (causes->logged)
        draw_line(out, line++, "#222", *causes, causes_put_query);
    if (causes->keys && causes->keys->count > 0)
        draw_line(out, line, HOT_COLOUR, *causes, put_hottest_key);
    else if (causes->keys)
        draw_line(out, line, "#222", *causes, causes_put_key);
}

static size_t height_of_causes(const struct picture *picture)
{
    return (size_t)(picture->has_query + picture->has_keys) * LINE_HEIGHT;
}

void skew_svg_start(const struct picture *picture, size_t panels)
{
    FILE *out = picture->out;
    size_t height = panels * (PANEL_HEIGHT + height_of_causes(picture));
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu' "
            "font-family='sans-serif' font-size='12' fill='#222' shape-rendering='crispEdges'>\n",
            WIDTH, height, WIDTH, height);
    fill(out, (struct box){0, 0, WIDTH, (double)height}, "white");
}

void skew_svg_panel(const struct picture *picture, size_t number, const struct shuffle_stats *stats,
                    const struct causes *causes)
{
    FILE *out = picture->out;
    size_t lines = height_of_causes(picture);
    fprintf(out, "<g transform='translate(0 %zu)'>\n", number * (PANEL_HEIGHT + lines));
    draw_title(out, stats);
    draw_causes(out, causes);
    if (lines > 0)
        fprintf(out, "<g transform='translate(0 %zu)'>\n", lines);
    if (stats->max > 0) {
        draw_bars(out, stats);
        draw_heat(out, stats);
    }
    draw_axes(out, stats);
    fputs(lines > 0 ? "</g>\n</g>\n" : "</g>\n", out);
}

void skew_svg_end(FILE *out)
{
    fputs("</svg>\n", out);
}
