#include "spark/verify/checks.h"

#include "java/stream.h"
#include "spark/formats/framing.h"
#include "spark/formats/pieces.h"

#include <stdio.h>
#include <string.h>

enum {
    HEAD_SIZE = 256,
    MOST_FETCHED_KIN = 4,
    LEAST_RANDOM_VALUES = 128 /* so many random bytes take 162 values, give or take 5 */
};

/* Whose starts are tallied together. */
enum circle {
    SAME_ID_HERE,     /* one RDD or one shuffle, or all broadcasts, in one manager's directory */
    SAME_TYPE_HERE,   /* one setting decides whether all of these are compressed */
    SAME_ID_ANYWHERE, /* in any directory of the application, or of no known application */
    CIRCLE_COUNT
};

/* It is packed into a JSON integer. */
union tally {
    struct {
        uint8_t forms; /* a bit for each enum block_form */
        uint8_t first_random_byte;
        bool has_several_jobs;
    };
    json_int_t packed;
};

/* ---- One block's start ---- */

/*
 * An encrypted block starts with a random vector. Random values in a plain one come after a length,
 * which has zeros, or after Kryo's class and its mark for a reference, which is 0 or 1.
 */
static bool looks_random(const uint8_t *head, size_t size)
{
    bool is_seen[UINT8_MAX + 1] = {false};
    size_t values = 0;
    for (size_t i = 0; i < size; i++) {
        values += !is_seen[head[i]];
        is_seen[head[i]] = true;
    }
    return values >= LEAST_RANDOM_VALUES && head[0] > 0 && head[1] > 1 &&
           !memmem(head, size, "\0\0\0", 3);
}

static bool is_compressed(const struct bfs_buffer *stored, const uint8_t *head, size_t size)
{
    enum codec codec;
    if (codec_detect(stored, &codec) < 0)
        return false;
    return codec_is_unmistakable(stored, codec) ||
           (codec == CODEC_LZF && size > 2 && memcmp(head, LZF_MAGIC, 2) == 0);
}

static enum block_form form_of(const struct bfs_buffer *stored, const uint8_t *head, size_t size)
{
    if (is_compressed(stored, head, size))
        return FORM_COMPRESSED;
    if (java_stream_starts(head, size))
        return FORM_JAVA;
    if (starts_pickles(head, size))
        return FORM_PICKLES;
    return looks_random(head, size) ? FORM_ENCRYPTED : FORM_UNKNOWN;
}

/* Returns false if the block is empty, starts with zeros, or cannot be read. */
static bool read_form(const struct found_block *file, enum block_form *form, uint8_t *first_byte)
{
    struct bfs_buffer *stored;
    uint8_t head[HEAD_SIZE] = {0};
    if (block_open(file, &stored) < 0)
        return false;
    ssize_t size = bfs_buffer_read(stored, head, sizeof head, 0);
    bool has_start = size > 0 && (head[0] || head[1] || head[2] || head[3]);
    if (has_start)
        *form = form_of(stored, head, (size_t)size);
    *first_byte = head[0];
    bfs_buffer_free(stored);
    return has_start;
}

/* ---- Circles ---- */

struct circle_name {
    char text[2 * (BFS_NAME_MAX + 1)];
};

static struct circle_name name_circle(const struct found_block *file, enum circle circle)
{
    struct bfs_block_id id;
    struct circle_name name;
    bfs_block_id_of_file(file->name, &id);
    int32_t number = file->type == BFS_TYPE_RDD       ? id.rdd.id
                     : file->type == BFS_TYPE_SHUFFLE ? id.shuffle.id
                                                      : 0;
    const struct manager_dir *dir = file->dir;
    if (circle == SAME_ID_ANYWHERE)
        snprintf(name.text, sizeof name.text, "%d %d %d %s", circle, file->type, number,
                 dir->app ? dir->app : "");
    else
        snprintf(name.text, sizeof name.text, "%d %d %d %ju %ju", circle, file->type,
                 circle == SAME_ID_HERE ? number : 0, (uintmax_t)dir->device,
                 (uintmax_t)dir->inode);
    return name;
}

static union tally tally_of(const struct kin *kin, const struct found_block *file,
                            enum circle circle)
{
    const json_t *tally = json_object_get(kin->tallies, name_circle(file, circle).text);
    return (union tally){.packed = json_integer_value(tally)};
}

static void set_tally(struct kin *kin, const struct found_block *file, enum circle circle,
                      union tally tally)
{
    json_object_set_new_nocheck(kin->tallies, name_circle(file, circle).text,
                                json_integer(tally.packed));
}

/* Plain blocks of random values all start with one class, so it takes two that start otherwise. */
static void count_form(union tally *tally, enum block_form form, uint8_t first_byte)
{
    if (form == FORM_ENCRYPTED && tally->first_random_byte == 0)
        tally->first_random_byte = first_byte;
    if (form == FORM_ENCRYPTED && tally->first_random_byte == first_byte)
        form = FORM_UNKNOWN;
    tally->forms |= (uint8_t)(1U << form);
}

static bool has_kin(const struct found_block *file)
{
    return !file->is_pending &&
           (file->kind == BFS_KIND_RDD || file->kind == BFS_KIND_BROADCAST ||
            file->kind == BFS_KIND_SHUFFLE_DATA || file->kind == BFS_KIND_MERGED_DATA);
}

static void survey_file(struct kin *kin, const struct found_block *file)
{
    struct bfs_block_id id;
    enum block_form form;
    uint8_t first_byte;
    if (!bfs_block_id_of_file(file->name, &id) || piece_number(&id) > 0 ||
        !read_form(file, &form, &first_byte))
        return;
    for (enum circle circle = 0; circle < CIRCLE_COUNT; circle++) {
        union tally tally = tally_of(kin, file, circle);
        count_form(&tally, form, first_byte);
        set_tally(kin, file, circle, tally);
    }
}

/* Every job numbers its blocks from zero, so a name that comes twice shows that there are two. */
static void note_namesake(struct kin *kin, const struct found_block *file, json_t *names)
{
    if (json_object_get(names, file->name)) {
        union tally tally = tally_of(kin, file, SAME_ID_ANYWHERE);
        tally.has_several_jobs = true;
        set_tally(kin, file, SAME_ID_ANYWHERE, tally);
    }
    json_object_set_new_nocheck(names, file->name, json_true());
}

static void survey(struct kin *kin)
{
    const struct block_list *list = &kin->scan->list;
    json_auto_t *names = json_object();
    for (const struct found_block *file = list->blocks; file < list->blocks + list->count; file++) {
        if (!has_kin(file) || block_transfers(file))
            continue;
        survey_file(kin, file);
        if (!file->dir->app)
            note_namesake(kin, file, names);
    }
    kin->is_surveyed = true;
}

/* To read a start takes a whole transfer, so kin are asked only if nothing at hand shows a form. */
static void survey_fetched(struct kin *kin, const struct found_block *file)
{
    const struct block_list *list = &kin->scan->list;
    struct circle_name circle = name_circle(file, SAME_ID_HERE);
    survey_file(kin, file);
    for (size_t i = 0, asked = 0;
         i < list->count && asked < MOST_FETCHED_KIN && !tally_of(kin, file, SAME_ID_HERE).forms;
         i++) {
        const struct found_block *other = &list->blocks[i];
        if (has_kin(other) && strcmp(name_circle(other, SAME_ID_HERE).text, circle.text) == 0) {
            survey_file(kin, other);
            asked++;
        }
    }
}

static enum block_form only_form(unsigned forms)
{
    for (enum block_form form = FORM_COMPRESSED; form <= FORM_ENCRYPTED; form++)
        if (forms == 1U << form)
            return form;
    return FORM_UNKNOWN;
}

/* Among close kin, an unknown start may be damage too. Further off, it may be another format. */
static struct kin_form judge(const struct kin *kin, const struct found_block *file)
{
    union tally close = tally_of(kin, file, SAME_ID_HERE);
    if (close.forms)
        return (struct kin_form){only_form(close.forms & ~(1U << FORM_UNKNOWN)), true};
    unsigned here = tally_of(kin, file, SAME_TYPE_HERE).forms;
    if (only_form(here) == FORM_COMPRESSED)
        return (struct kin_form){FORM_COMPRESSED, false};
    union tally far = tally_of(kin, file, SAME_ID_ANYWHERE);
    enum block_form form = only_form(far.forms);
    bool is_other_job = far.has_several_jobs || (form == FORM_COMPRESSED && here);
    return (struct kin_form){is_other_job ? FORM_UNKNOWN : form, false};
}

struct kin_form kin_form_of(struct kin *kin, const struct found_block *file)
{
    if (!has_kin(file))
        return (struct kin_form){FORM_UNKNOWN, false};
    pthread_mutex_lock(&kin->lock);
    if (!kin->is_surveyed)
        survey(kin);
    if (block_transfers(file))
        survey_fetched(kin, file);
    struct kin_form form = judge(kin, file);
    pthread_mutex_unlock(&kin->lock);
    return form;
}
