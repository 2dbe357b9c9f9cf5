#include "spark/verify/checks.h"

#include "java/stream.h"
#include "spark/formats/pieces.h"

#include <string.h>
#include <sys/param.h>

/* The shortest run of zeros that means something, in each place. */
enum {
    RUN_AT_START = 4,
    RUN_TO_WALK_FOR = 8,
    RUN_IN_CIPHERTEXT = 16,
    RUN_IN_BROKEN_STREAM = 64,
    RUN_TO_MENTION = 512,    /* a sector */
    RUN_IN_COMPRESSED = 4096 /* a codec may store a shorter one among incompressible bytes */
};

static const char causes_of_zeros[] =
    "Zeros where the format seems to allow none are probably damage. They may be data if blockfs "
    "has mistaken the format, which it infers from how this block and others start.";

struct zero_runs {
    uint64_t leading;
    struct byte_range longest;
};

static int measure_runs(const struct bfs_buffer *stored, struct zero_runs *runs)
{
    uint8_t bytes[64 * 1024];
    struct byte_range run = {.size = 0};
    *runs = (struct zero_runs){.leading = 0};
    for (uint64_t offset = 0; offset < bfs_buffer_size(stored);) {
        ssize_t count = bfs_buffer_read(stored, bytes, sizeof bytes, offset);
        if (count < 0)
            return (int)count;
        const uint8_t *end = bytes + count;
        for (const uint8_t *at = bytes; (at = memchr(at, 0, (size_t)(end - at)));) {
            uint64_t start = offset + (uint64_t)(at - bytes);
            if (start != run.offset + run.size)
                run = (struct byte_range){start, 0};
            for (; at < end && *at == 0; at++)
                run.size++;
            if (run.size > runs->longest.size)
                runs->longest = run;
            if (run.offset == 0)
                runs->leading = run.size;
        }
        offset += (uint64_t)count;
    }
    return 0;
}

static struct zero_finding zeros_at(uint64_t offset, const char *problem, bool is_certain)
{
    return (struct zero_finding){{.problem = problem, .offset = offset},
                                 is_certain ? SURELY_DAMAGE : causes_of_zeros};
}

static bool starts_with_zeros(struct zero_search search, struct zero_runs runs)
{
    struct bfs_block_id id;
    return runs.leading > 0 && runs.leading >= MIN(bfs_buffer_size(search.stored), RUN_AT_START) &&
           bfs_block_id_of_file(search.file->name, &id) && piece_number(&id) <= 0;
}

/* A broadcast is one value, so if that is Kryo's null, nothing follows it. */
static struct zero_finding judge_start(struct kin *kin, struct zero_search search)
{
    static const char *const problems[] = {
        [FORM_COMPRESSED] = "it starts with zeros, where others like it have a codec's header",
        [FORM_JAVA] = "it starts with zeros, where others like it have Java's header",
        [FORM_PICKLES] = "it starts with zeros, where others like it have a pickle",
        [FORM_ENCRYPTED] = "it starts with zeros, and others like it are encrypted",
    };
    if (search.file->kind == BFS_KIND_BROADCAST && bfs_buffer_size(search.stored) > 1)
        return zeros_at(0, "it starts with zeros, as no broadcast does", true);
    struct kin_form others = kin_form_of(kin, search.file);
    bool has_header = others.form == FORM_COMPRESSED || others.form == FORM_JAVA;
    return zeros_at(0, problems[others.form], has_header && others.is_close);
}

static struct zero_finding judge_run(struct kin *kin, struct zero_search search,
                                     struct byte_range run)
{
    enum block_form form = FORM_COMPRESSED;
    if (search.state == STREAM_FAILS && run.size >= RUN_IN_BROKEN_STREAM)
        return zeros_at(run.offset, "it has zeros, and does not decompress", true);
    if (search.codec == CODEC_NONE)
        form = run.size >= RUN_IN_CIPHERTEXT ? kin_form_of(kin, search.file).form : FORM_UNKNOWN;
    if (form == FORM_ENCRYPTED)
        return zeros_at(run.offset, "it has zeros, and others like it are encrypted", false);
    bool is_compressed = search.codec != CODEC_NONE || search.state == STREAM_PIECE;
    if (form == FORM_COMPRESSED && is_compressed && run.size >= RUN_IN_COMPRESSED)
        return zeros_at(run.offset, "it has more zeros in a row than a codec leaves", false);
    return (struct zero_finding){.causes = NULL};
}

static struct bytes next_piece(void *decoder)
{
    struct piece piece;
    struct damage damage;
    return decoder_next(decoder, 0, &piece, &damage) > 0 ? (struct bytes){piece.bytes, piece.size}
                                                         : bytes_of("");
}

/* An RDD of byte arrays could start like pickles, and hold a null. */
static struct zero_finding judge_values(struct decoder *decoder, struct zero_search search,
                                        struct byte_range run)
{
    struct value_walk walk = {.next_piece = next_piece, .context = decoder};
    decoder_start(decoder, search.stored, search.codec, 0);
    walk_peek(&walk);
    bool is_java = java_stream_starts(walk.next, walk.left);
    if (is_java)
        java_stream_check(&walk);
    else if (search.file->kind == BFS_KIND_RDD)
        walk_pickles(&walk);
    if (!walk.has_found_zero)
        return (struct zero_finding){.causes = NULL};
    return zeros_at(search.codec == CODEC_NONE ? walk.offset - 1 : run.offset,
                    is_java ? "it has zeros where Java's serializer writes none"
                            : "it has zeros where a pickle should start or end",
                    is_java);
}

static struct zero_finding judge(struct verifier *verifier, struct zero_search search,
                                 struct zero_runs runs)
{
    struct zero_finding finding = {.causes = NULL};
    if (starts_with_zeros(search, runs))
        finding = judge_start(verifier->context.kin, search);
    if (!finding.damage.problem)
        finding = judge_run(verifier->context.kin, search, runs.longest);
    if (!finding.damage.problem && search.state == STREAM_DECODES &&
        runs.longest.size >= RUN_TO_WALK_FOR)
        finding = judge_values(verifier->decoder, search, runs.longest);
    return finding;
}

int zeros_find(struct verifier *verifier, struct zero_search search, struct zero_finding *finding)
{
    struct zero_runs runs;
    *finding = (struct zero_finding){.causes = NULL};
    if (search.codec == CODEC_LZ4 && search.state == STREAM_DECODES)
        return 0; /* it has checksums of its own */
    int error = measure_runs(search.stored, &runs);
    if (error < 0)
        return error;
    *finding = judge(verifier, search, runs);
    bool is_notable = runs.longest.size >= RUN_TO_MENTION || starts_with_zeros(search, runs);
    if (is_notable && !finding->damage.problem)
        verifier->verdict.unexplained_zeros = search.file->path;
    return 0;
}
