/* One shuffle's panel: its finding, each reducer's bytes, and a heat map of maps by reducers. */
#include "base/quantity.h"
#include "base/utf8.h"
#include "tools/cli/skew_explanation.h"
#include "tools/cli/skew_output.h"
#include "tools/cli/skew_words.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
    PANEL_HEIGHT = 420,
    LEFT = PICTURE_MARGIN,
    PLOT_WIDTH = 720,
    BARS_TOP = 76,
    BARS_HEIGHT = 66,
    HEAT_TOP = 150,
    HEAT_HEIGHT = 220,
    KEY_LEFT = LEFT + PLOT_WIDTH + 20,
    KEY_STEPS = 22,
    TITLE_CELLS = 64,
    HOT_LABEL_WIDTH = 44,
    TICKS = 12,
    LINE_HEIGHT = 18,
    LINE_CELLS = 110, /* of a monospaced font, from LEFT to the right edge */
    LABEL_CELLS = 9,
    CELL_WIDTH = 7,
    HEADLINE_TOP = 34,
};

#define HOT_COLOUR "#c2410c"

static bool is_drawable(uint32_t character)
{
    return character >= ' ' && character != 0xfffe && character != 0xffff &&
           !turns_text_around(character);
}

/* The viewer picks the font, so this errs on the wide side: East Asian text and emoji take two. */
static size_t cells_of(uint32_t character)
{
    return character >= 0x1100 ? 2 : 1;
}

static size_t count_cells(const char *text)
{
    size_t cells = 0;
    while (*text)
        cells += cells_of(utf8_next(&text));
    return cells;
}

static void put_text(FILE *out, const char *text, size_t most_cells)
{
    for (size_t cells = 0; *text && cells < most_cells;) {
        uint32_t character = utf8_next(&text);
        cells += cells_of(character);
        if (character >= ' ' && character < 0x7f && character != '<' && character != '>' &&
            character != '&')
            fputc((int)character, out);
        else
            fprintf(out, "&#%" PRIu32 ";", is_drawable(character) ? character : UTF8_REPLACEMENT);
    }
    if (*text)
        fputs("&#8230;", out);
}

/* Paths differ at their ends, so a long one loses its start. */
static void put_name(FILE *out, const char *name)
{
    size_t cells = count_cells(name);
    if (cells > TITLE_CELLS)
        fputs("&#8230;", out);
    while (cells > TITLE_CELLS)
        cells -= cells_of(utf8_next(&name));
    put_text(out, name, TITLE_CELLS);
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

static void draw_title(FILE *out, const struct shuffle_stats *stats, int font_size)
{
    static const char *const caveats[] = {
        [SIZES_EXACT] = "",
        [SIZES_ESTIMATED] = "; sizes are estimates",
        [SIZES_AVERAGED] = "; estimates from averages, which hide skew",
    };
    fprintf(
        out,
        "<text x='%d' y='28' font-family='monospace' font-size='%d' font-weight='bold'>Shuffle %d",
        LEFT, font_size, stats->indexes->shuffle);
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

/* `blamed` is a reducer to mark even if it is not hot, or SIZE_MAX. */
static void draw_bars(FILE *out, const struct shuffle_stats *stats, size_t blamed)
{
    double width = (double)PLOT_WIDTH / (double)stats->heat_columns;
    double gap = margin(width);
    double last_label = 0;
    for (size_t column = 0; column < stats->heat_columns; column++) {
        size_t first = column * stats->reducers / stats->heat_columns;
        size_t end = (column + 1) * stats->reducers / stats->heat_columns;
        size_t peak =
            blamed >= first && blamed < end ? blamed : shuffle_stats_peak(stats, first, end);
        uint64_t bytes = stats->reducer_bytes[peak];
        bool is_hot = peak == blamed || shuffle_stats_has_hot(stats, peak, peak + 1);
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
static void draw_line(FILE *out, size_t indent, size_t y, const char *colour, const char *full,
                      const char *brief)
{
    size_t room = LINE_CELLS - indent;
    bool fits = count_cells(full) <= room;
    fprintf(out,
            "<text x='%zu' y='%zu' fill='%s' font-family='monospace' font-size='11.5' "
            "xml:space='preserve'>",
            LEFT + indent * CELL_WIDTH, y, colour);
    put_text(out, fits ? full : brief, room);
    if (!fits) {
        fputs("<title>", out);
        put_text(out, full, SIZE_MAX);
        fputs("</title>", out);
    }
    fputs("</text>\n", out);
}

static struct causes in_brief(const struct causes *causes)
{
    struct causes brief = *causes;
    brief.is_brief = true;
    return brief;
}

static bool draw_query(FILE *out, const struct causes *causes)
{
    struct causes shortened = in_brief(causes);
    struct builder full = {.start = NULL};
    struct builder brief = {.start = NULL};
    causes_put_query(&full, causes);
    causes_put_query(&brief, &shortened);
    draw_line(out, 0, 48 + LINE_HEIGHT, "#222", builder_string(&full), builder_string(&brief));
    bool has_memory = !full.has_failed && !brief.has_failed;
    builder_free(&full);
    builder_free(&brief);
    return has_memory;
}

/* Returns its height. */
static size_t draw_lines(FILE *out, const struct explanation *full, const struct explanation *brief,
                         const char *colour)
{
    fprintf(out, "<text x='%d' y='%d' font-size='18' font-weight='bold' fill='%s'>", LEFT,
            HEADLINE_TOP, colour);
    put_text(out, explanation_text(full, 0), SIZE_MAX);
    fputs("</text>\n", out);
    size_t y = HEADLINE_TOP + 6;
    for (size_t i = 1; i < full->count; i++) {
        y += LINE_HEIGHT;
        if (full->lines[i].label[0])
            fprintf(out, "<text x='%d' y='%zu' fill='#64748b'>%s</text>\n", LEFT, y,
                    full->lines[i].label);
        draw_line(out, LABEL_CELLS, y, "#222", explanation_text(full, i),
                  explanation_text(brief, i));
    }
    return y + 4;
}

/* Returns its height, or zero without memory. */
static size_t draw_explanation(FILE *out, const struct shuffle_stats *stats,
                               const struct causes *causes)
{
    struct causes shortened = in_brief(causes);
    struct explanation full;
    struct explanation brief;
    bool has_memory = explanation_write(&full, stats, causes);
    has_memory &= explanation_write(&brief, stats, &shortened);
    const char *colour = causes->diagnosis->cause == CAUSE_NONE ? "#222" : HOT_COLOUR;
    size_t height = has_memory ? draw_lines(out, &full, &brief, colour) : 0;
    builder_free(&full.text);
    builder_free(&brief.text);
    return height;
}

static size_t blamed_reducer(const struct diagnosis *diagnosis)
{
    if (!diagnosis || diagnosis->cause == CAUSE_NONE ||
        (diagnosis->cause == CAUSE_JOIN_MULTIPLIES && !diagnosis->join.values))
        return SIZE_MAX;
    return diagnosis->reducer;
}

size_t skew_draw_panel(FILE *out, const struct shuffle_stats *stats, const struct causes *causes)
{
    size_t above = causes->diagnosis ? draw_explanation(out, stats, causes) : 0;
    if (causes->diagnosis && above == 0)
        return 0;
    fprintf(out, "<g transform='translate(0 %zu)'>\n", above);
    draw_title(out, stats, causes->diagnosis ? 12 : 16);
    size_t between = causes->logged && !causes->diagnosis ? LINE_HEIGHT : 0;
    if (between > 0 && !draw_query(out, causes))
        return 0;
    fprintf(out, "<g transform='translate(0 %zu)'>\n", between);
    if (stats->max > 0) {
        draw_bars(out, stats, blamed_reducer(causes->diagnosis));
        draw_heat(out, stats);
    }
    draw_axes(out, stats);
    fputs("</g>\n</g>\n", out);
    return above + between + PANEL_HEIGHT;
}

size_t skew_draw_stage(FILE *out, const struct stage_finding *finding)
{
    struct explanation full;
    struct explanation brief;
    bool has_memory = explanation_write_stage(&full, finding, false);
    has_memory &= explanation_write_stage(&brief, finding, true);
    const char *colour = finding->join ? HOT_COLOUR : "#222";
    size_t height = has_memory ? draw_lines(out, &full, &brief, colour) + LINE_HEIGHT : 0;
    builder_free(&full.text);
    builder_free(&brief.text);
    return height;
}
