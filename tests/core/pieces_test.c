#include "spark/formats/pieces.h"
#include "tests/core/memory_files.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <sys/param.h>

static uint8_t whole[100 * 1000];
static struct damage damage;

static const char *piece_name(size_t number)
{
    return text("broadcast_7_piece%zu", number);
}

/* Returns the size of them all. */
static size_t put_pieces(size_t count, size_t piece_size)
{
    size_t size = (count - 1) * piece_size + dice_between(1, piece_size);
    dice_fill(whole, size);
    memory_files_clear();
    for (size_t i = 0; i < count; i++)
        memory_files_put(piece_name(i), whole + i * piece_size,
                         MIN(piece_size, size - i * piece_size));
    return size;
}

static int try_to_join(void)
{
    struct bfs_buffer *joined = NULL;
    int error = pieces_join(memory_files_finder, 7, &joined, &damage);
    bfs_buffer_free(joined);
    return error;
}

Test(pieces, of_random_sizes_read_as_one)
{
    static uint8_t bytes[sizeof whole];
    for (int round = 0; round < 200; round++) {
        size_t count = dice_size(1, 100);
        size_t size = put_pieces(count, dice_size(1, 1000));
        struct bfs_buffer *joined;
        holds(pieces_join(memory_files_finder, 7, &joined, &damage) == 0);
        holds(bfs_buffer_size(joined) == size);
        for (int read = 0; read < 20; read++) {
            size_t offset = dice_between(0, size);
            size_t wanted = dice_size(0, size);
            size_t given = MIN(wanted, size - offset);
            holds(bfs_buffer_read(joined, bytes, wanted, offset) == (ssize_t)given);
            holds(memcmp(bytes, whole + offset, given) == 0);
        }
        bfs_buffer_free(joined);
    }
}

Test(pieces, one_that_is_missing_or_short_is_named)
{
    for (int round = 0; round < 200; round++) {
        size_t count = dice_size(3, 100);
        size_t piece_size = dice_size(1, 1000);
        put_pieces(count, piece_size);
        const char *name = piece_name(dice_between(0, count - 2));
        if (round % 2)
            memory_files_put_error(name, -ENOENT);
        else
            memory_files_put(name, whole, dice_between(0, piece_size - 1));
        holds(try_to_join() == -EIO && strcmp(damage.part, name) == 0);
        holds(strstr(damage.problem, round % 2 ? "missing" : "cut short"));
    }
}

Test(pieces, an_empty_last_one_is_cut_short)
{
    put_pieces(3, 10);
    memory_files_put(piece_name(2), whole, 0);
    assert_number(try_to_join(), -EIO);
    assert_text(damage.part, piece_name(2));
}

Test(pieces, a_failure_to_look_is_not_damage)
{
    assert_number(try_to_join(), -ENOENT);
    put_pieces(3, 10);
    memory_files_put_error(piece_name(4), -EMFILE);
    assert_number(try_to_join(), -EMFILE);
}

static int64_t number_of(const char *name)
{
    struct bfs_block_id id;
    cr_assert(bfs_block_id_of_file(name, &id));
    return piece_number(&id);
}

Test(pieces, only_sparks_spelling_names_one)
{
    assert_number(number_of("broadcast_7_piece0"), 0);
    assert_number(number_of("broadcast_7_piece10"), 10);
    assert_number(number_of("broadcast_7_piece01"), -1);
    assert_number(number_of("broadcast_7_piece"), -1);
    assert_number(number_of("broadcast_7_piece1x"), -1);
    assert_number(number_of("test_piece1"), -1);
}
