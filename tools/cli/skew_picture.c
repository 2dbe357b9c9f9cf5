/* Stacks the panels of the worst shuffles into one SVG file. */
#include "tools/cli/skew_output.h"

#include <stdlib.h>

enum {
    BANNER_HEIGHT = 44,
    SENTENCE_HEIGHT = 22,
    MAX_HEIGHT = 32000, /* cairo, with which many viewers draw, stops at 32,767 pixels */
};

static int worst_first(const void *left, const void *right)
{
    const struct panel *a = left;
    const struct panel *b = right;
    int order = ORDER(b->severity, a->severity);
    return order ? order : ORDER(a->number, b->number);
}

/* A shuffle, or else a stage. */
struct subject {
    const struct shuffle_stats *stats;
    const struct causes *causes;
    const struct stage_finding *stage;
};

static bool draw(struct panel *panel, struct subject subject)
{
    size_t size;
    FILE *out = open_memstream(&panel->svg, &size);
    if (!out)
        return false;
    panel->height = subject.stage ? skew_draw_stage(out, subject.stage)
                                  : skew_draw_panel(out, subject.stats, subject.causes);
    bool has_failed = panel->height == 0 || ferror(out);
    has_failed |= fclose(out) != 0;
    if (has_failed)
        free(panel->svg);
    return !has_failed;
}

static bool add(struct picture *picture, struct subject subject, uint64_t severity)
{
    struct panel panel = {.number = picture->shuffles++, .severity = severity};
    if (picture->count == PICTURE_MAX_PANELS) {
        qsort(picture->panels, picture->count, sizeof panel, worst_first);
        if (worst_first(&panel, &picture->panels[picture->count - 1]) > 0)
            return true;
        free(picture->panels[--picture->count].svg);
    }
    if (!draw(&panel, subject))
        return false;
    picture->panels[picture->count++] = panel;
    return true;
}

bool picture_add(struct picture *picture, const struct shuffle_stats *stats,
                 const struct causes *causes)
{
    return add(picture, (struct subject){stats, causes, NULL},
               !causes->diagnosis && stats->hot_count > 0 ? stats->max : 0);
}

bool picture_add_stage(struct picture *picture, const struct stage_finding *finding)
{
    return add(picture, (struct subject){.stage = finding}, 0);
}

static const char *next_sentence(const char *text)
{
    const char *end = strstr(text, ". ");
    return end ? end + 2 : text + strlen(text);
}

static size_t count_sentences(const char *text)
{
    size_t count = 0;
    for (; *text; text = next_sentence(text))
        count++;
    return count;
}

static void write_sentences(const char *text, FILE *out)
{
    for (int y = 28; *text; text = next_sentence(text), y += SENTENCE_HEIGHT)
        fprintf(out, "<text x='%d' y='%d' font-size='15' font-weight='bold'>%.*s</text>\n",
                PICTURE_MARGIN, y, (int)(next_sentence(text) - text), text);
}

static void write_panels(const struct picture *picture, size_t count, size_t top, FILE *out)
{
    for (size_t i = 0; i < count; top += picture->panels[i++].height) {
        if (top > 0)
            fprintf(out, "<path d='M0 %zuh%d' stroke='#cbd5e1'/>\n", top, PICTURE_WIDTH);
        fprintf(out, "<g transform='translate(0 %zu)'>\n%s</g>\n", top, picture->panels[i].svg);
    }
}

void picture_finish(struct picture *picture, const char *headline, FILE *out)
{
    if (picture->shuffles > PICTURE_MAX_PANELS)
        qsort(picture->panels, picture->count, sizeof *picture->panels, worst_first);
    size_t top =
        headline[0] ? BANNER_HEIGHT + (count_sentences(headline) - 1) * SENTENCE_HEIGHT : 0;
    size_t bottom = top;
    size_t drawn = 0;
    while (drawn < picture->count && bottom + picture->panels[drawn].height <= MAX_HEIGHT)
        bottom += picture->panels[drawn++].height;
    size_t height = bottom + (drawn < picture->shuffles ? BANNER_HEIGHT : 0);
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu' "
            "font-family='sans-serif' font-size='12' fill='#222' shape-rendering='crispEdges'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            PICTURE_WIDTH, height, PICTURE_WIDTH, height);
    write_sentences(headline, out);
    write_panels(picture, drawn, top, out);
    if (drawn < picture->shuffles)
        fprintf(out,
                "<text x='%d' y='%zu'>These are the worst %zu of %zu shuffles. --shuffle draws any "
                "other.</text>\n",
                PICTURE_MARGIN, bottom + BANNER_HEIGHT / 2, drawn, picture->shuffles);
    fputs("</svg>\n", out);
    while (picture->count > 0)
        free(picture->panels[--picture->count].svg);
}
