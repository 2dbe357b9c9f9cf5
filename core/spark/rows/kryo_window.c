#include "spark/rows/kryo_window.h"

#include "java/kryo.h"

#include <errno.h>
#include <sys/param.h>

struct kryo_window kryo_look(struct row_reader *reader, size_t size)
{
    struct kryo_window window;
    int result = row_reader_peek_ahead(reader, MIN(size, KRYO_MOST_BYTES), &window.bytes);
    window.is_last = result == 0;
    window.is_stuck = result <= 0 || window.bytes.size >= KRYO_MOST_BYTES;
    return window;
}

int kryo_refuse_cut(struct row_reader *reader, const char *what)
{
    struct bytes bytes;
    int result = row_reader_peek(reader, KRYO_MOST_BYTES, &bytes);
    if (result < 0)
        return result;
    return row_reader_refuse(
        reader, result ? "%s is larger than the limit of 1 GiB" : "%s is cut short", what);
}

int kryo_refuse_walk(struct row_reader *reader, const struct kryo_walk *walk)
{
    if (walk->stop == KRYO_CUT)
        return kryo_refuse_cut(reader, "an object");
    return walk->stop == KRYO_NO_MEMORY ? -ENOMEM : row_reader_refuse(reader, "%s", walk->flaw);
}

int kryo_expect_end(struct row_reader *reader)
{
    struct bytes bytes;
    int result = row_reader_peek(reader, 1, &bytes);
    return result > 0 ? row_reader_refuse(reader, "bytes follow the broadcast's value") : result;
}

bool kryo_take_new(struct cursor *in, enum kryo_id id)
{
    struct cursor ahead = *in;
    if (take_var(&ahead) != (uint32_t)id + KRYO_FIRST_ID || take_u8(&ahead) != KRYO_NEW_OBJECT)
        return false;
    *in = ahead;
    return true;
}

bool kryo_take_new_named(struct cursor *in, const char *name)
{
    struct cursor ahead = *in;
    if (take_u8(&ahead) != KRYO_BY_NAME || take_var(&ahead) != 0)
        return false;
    struct bytes stored = kryo_take_string(&ahead);
    size_t size = strlen(name);
    if (take_u8(&ahead) != KRYO_NEW_OBJECT || stored.size < size)
        return false;
    /* A short name has the top bit set on its last letter, and a long one follows its length. */
    const uint8_t *letters = stored.start + stored.size - size;
    if ((stored.size > size && (stored.size > size + 2 || stored.start[0] < 0x80)) ||
        memcmp(letters, name, size - 1) != 0 || (letters[size - 1] & 0x7f) != name[size - 1])
        return false;
    *in = ahead;
    return true;
}
