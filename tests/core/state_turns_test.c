/* Parts of an output that are made at once are written in order, within a bound of memory. */
#include "base/cores.h"
#include "state/queries/turns.h"
#include "tests/support/dice.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <unistd.h>

/* A piece is FLUSH_SIZE bytes that start with its number in the whole output. */
enum {
    PART_COUNT = 4,
    PIECES_IN_PART = 1100, /* more than can be held */
    PIECE_COUNT = PART_COUNT * PIECES_IN_PART,
    MAX_HELD_PIECES = 1024
};

static _Atomic size_t next_part;
static _Atomic size_t made;
static size_t written;
static size_t failing_piece = SIZE_MAX;

/* Until the later parts hold all that they may, and have had the time to go beyond that. */
static void stall(void)
{
    while (made <= MAX_HELD_PIECES)
        usleep(1000);
    usleep(100 * 1000);
}

static int check_piece(struct bytes piece)
{
    if (written == 0)
        stall();
    size_t number;
    memcpy(&number, piece.start, sizeof number);
    holds(piece.size == FLUSH_SIZE && number == written);
    holds(made - written <= MAX_HELD_PIECES + PART_COUNT);
    return written++ == failing_piece ? -EPIPE : 0;
}

static void make_parts(void *turns, size_t thread)
{
    (void)thread;
    static const uint8_t zeros[FLUSH_SIZE];
    struct turn turn = {.turns = turns};
    while ((turn.number = next_part++) < PART_COUNT) {
        for (size_t i = 0; i < PIECES_IN_PART; i++) {
            size_t number = turn.number * PIECES_IN_PART + i;
            put_bytes(&turn.lines, &number, sizeof number);
            put_bytes(&turn.lines, zeros, FLUSH_SIZE - sizeof number);
            made++;
            turn_pass_lines(&turn);
        }
        turn_end(&turn);
    }
    builder_free(&turn.lines);
}

static bool writes_all_parts(void)
{
    struct query query = {.write_lines = check_piece};
    struct turns turns = TURNS_OF(&query);
    run_on_threads(3, make_parts, &turns);
    turns_reset(&turns);
    return !turns.has_failed;
}

Test(state_turns, parts_are_written_in_order)
{
    cr_assert(writes_all_parts());
    cr_assert_eq(written, PIECE_COUNT);
}

Test(state_turns, nothing_is_written_after_a_failure_and_no_thread_waits_for_ever)
{
    failing_piece = PIECES_IN_PART + 1;
    cr_assert_not(writes_all_parts());
    cr_assert_eq(written, failing_piece + 1);
}
