/* Checks a block that is one stream, such as a cached partition or a broadcast. */
#include "spark/formats/framing.h"
#include "spark/formats/pieces.h"
#include "spark/verify/checks.h"

#include <string.h>

static const char causes_of_short_stream[] = "A block that is cut short may be damaged, or Spark "
                                             "may still be writing it. Only its owner, or "
                                             "root, can tell which, and only on a local disk.";

static const char causes_of_short_kept_stream[] =
    "A kept block that is cut short may be damaged, or Spark may have deleted it unfinished.";

static int decode_all(struct verifier *verifier, const struct bfs_buffer *stored, enum codec codec,
                      struct damage *damage)
{
    if (codec == CODEC_NONE)
        return 0;
    struct segments whole = {.data = stored, .decoder = verifier->decoder};
    int result =
        segments_decode(&whole, (struct byte_range){0, bfs_buffer_size(stored)}, codec, damage);
    if (result == 0 || damage->problem)
        verdict_count_decoded(&verifier->verdict, codec, bfs_buffer_size(stored));
    return result;
}

/*
 * Spark moves a broadcast's pieces to disk one by one, and the rest stay in memory. A gap shows
 * that. So does a stream that stops at the end of a full piece, which is a whole number of KiB.
 */
static bool lacks_pieces(const struct block_set *set, const struct damage *damage)
{
    const struct found_block *last = &set->files[set->count - 1];
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(last->name, &id) || piece_number(&id) < 0)
        return false;
    bool is_full = last->size > 0 && last->size % 1024 == 0 && last->size == set->files->size;
    return (uint64_t)piece_number(&id) >= set->count ||
           (is_full && strcmp(damage->problem, STREAM_IS_CUT_SHORT) == 0);
}

static int open_stream(struct set_search *search, struct bfs_block_id *id,
                       struct bfs_buffer **stored, struct damage *damage)
{
    if (piece_number(id) < 0)
        return block_open(search->set->files, stored);
    id->text[0] = '\0';
    return pieces_join(set_finder(search), id->number, stored, damage);
}

static int check_zeros(struct verifier *verifier, const char *name, struct zero_search search)
{
    struct zero_finding zeros;
    int error = zeros_find(verifier, search, &zeros);
    if (zeros.damage.problem)
        verdict_add(&verifier->verdict,
                    (struct finding_site){name, search.file->path, zeros.causes}, "%s",
                    damage_text(&zeros.damage).text);
    return error;
}

static void check_lone_pieces(struct verifier *verifier)
{
    const struct block_set *set = verifier->set;
    verdict_postpone(&verifier->verdict);
    for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
        struct bfs_buffer *stored = NULL;
        int error = block_open(file, &stored);
        if (error == 0)
            error = check_zeros(verifier, file->name,
                                (struct zero_search){file, stored, CODEC_NONE, STREAM_PIECE});
        if (error < 0)
            verdict_add_unreadable(&verifier->verdict, file, error);
        bfs_buffer_free(stored);
    }
}

/* Spark writes a cached partition under its final name. */
static const char *causes_of(const struct verifier *verifier, struct zero_search stream,
                             const struct damage *damage)
{
    if (!stream.stored || !codec_is_unmistakable(stream.stored, stream.codec))
        return unless_a_limit(damage->problem, causes_of_no_decoding);
    bool is_cut_short = strcmp(damage->problem, STREAM_IS_CUT_SHORT) == 0;
    if (is_cut_short && block_is_kept(stream.file))
        return causes_of_short_kept_stream;
    if (is_cut_short && recheck_activity(verifier->set) == ACTIVITY_UNKNOWN)
        return causes_of_short_stream;
    return unless_a_limit(damage->problem, SURELY_DAMAGE);
}

void check_stream(struct verifier *verifier)
{
    const struct found_block *file = verifier->set->files;
    struct set_search search = {.set = verifier->set};
    struct damage damage = {.problem = NULL};
    struct bfs_block_id id;
    struct bfs_buffer *stored = NULL;
    enum codec codec = CODEC_NONE;
    bfs_block_id_of_file(file->name, &id);
    int error = open_stream(&search, &id, &stored, &damage);
    if (error == 0)
        error = codec_detect(stored, &codec);
    if (error == 0)
        error = decode_all(verifier, stored, codec, &damage);

    char name[BFS_NAME_MAX + 1];
    bfs_block_id_print(&id, name, sizeof name);
    struct zero_search stream = {file, stored, codec, STREAM_DECODES};
    if (error == 0)
        error = check_zeros(verifier, name, stream);
    if (damage.problem && lacks_pieces(verifier->set, &damage))
        check_lone_pieces(verifier);
    else if (damage.problem)
        verdict_add(&verifier->verdict,
                    (struct finding_site){name, file->path, causes_of(verifier, stream, &damage)},
                    "%s", damage_text(&damage).text);
    else if (error < 0)
        verdict_add_unreadable(&verifier->verdict, file, error);
    bfs_buffer_free(stored);
}
