/* Nulls, comparisons and hashes: the functions that take any type. */
#include "spark/sql/function.h"
#include "spark/sql/hash.h"

#include <sys/param.h>
#include <xxhash.h>

/* The outcomes of a comparison that make it true. */
enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4
};

static bool has_order(struct sql_program *node, struct arena *arena)
{
    (void)arena;
    const struct sql_type *type = node->arguments->type;
    return type->kind <= SQL_BINARY && type->kind != SQL_INTERVAL && !type->collation;
}

/* In Spark, NaN equals itself, and is above every other number. */
static int compare_reals(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : ORDER(a, b);
}

static int outcome(const struct call *call, size_t a, size_t b)
{
    const struct sql_type *type = type_at(call, a);
    int order = is_real(type)               ? compare_reals(real_at(call, a), real_at(call, b))
                : sql_width(type) > 0       ? ORDER(integer_at(call, a), integer_at(call, b))
                : type->kind == SQL_DECIMAL ? ORDER(unscaled_at(call, a), unscaled_at(call, b))
                                            : bytes_compare(text_at(call, a), text_at(call, b));
    return order < 0 ? LESS : order > 0 ? GREATER : EQUAL;
}

static bool compare(const struct call *call)
{
    return give_integer(call, (outcome(call, 0, 1) & call->node->variant) != 0);
}

static bool null_safe_equal(const struct call *call)
{
    int nulls = call->arguments[0].is_null + call->arguments[1].is_null;
    return give_integer(call, nulls > 0 ? nulls == 2 : outcome(call, 0, 1) == EQUAL);
}

static bool is_in(const struct call *call)
{
    bool has_null = call->arguments[0].is_null;
    for (size_t i = 1; i < call->node->count && !call->arguments[0].is_null; i++) {
        has_null |= call->arguments[i].is_null;
        if (!call->arguments[i].is_null && outcome(call, 0, i) == EQUAL)
            return give_integer(call, true);
    }
    return has_null ? give_null(call) : give_integer(call, false);
}

static bool extreme(const struct call *call)
{
    size_t best = 0;
    for (size_t i = 1; i < call->node->count; i++)
        if (call->arguments[best].is_null ||
            (!call->arguments[i].is_null && outcome(call, i, best) == call->node->variant))
            best = i;
    return give_value(call, best);
}

/* One side with the variant's value decides, even if the other is null. */
static bool connect(const struct call *call)
{
    for (size_t i = 0; i < 2; i++)
        if (!call->arguments[i].is_null && integer_at(call, i) == call->node->variant)
            return give_value(call, i);
    return give_value(call, call->arguments[0].is_null ? 0 : 1);
}

static bool negate(const struct call *call)
{
    return give_integer(call, !integer_at(call, 0));
}

static bool test_null(const struct call *call)
{
    return give_integer(call, call->arguments[0].is_null == call->node->variant);
}

static bool coalesce(const struct call *call)
{
    size_t at = 0;
    while (at + 1 < call->node->count && call->arguments[at].is_null)
        at++;
    return give_value(call, at);
}

/* Spark drops a null from a coalesce, and folds a comparison with one. So this is the word. */
static bool spell_nulls(struct sql_program *node, struct arena *arena)
{
    (void)arena;
    for (struct sql_program *each = node->arguments; each < node->arguments + node->count; each++)
        if (each->kind == NODE_CONSTANT && each->constant.is_null && each->type->kind == SQL_STRING)
            each->constant = (struct sql_value){.bytes = bytes_of("null")};
    return true;
}

static bool prepare_comparison(struct sql_program *node, struct arena *arena)
{
    return spell_nulls(node, arena) && has_order(node, arena);
}

/* The last argument is the seed. */
static bool murmur(const struct call *call)
{
    size_t count = call->node->count - 1;
    uint32_t hash = SQL_HASH_SEED;
    if (!is_integer(type_at(call, count)) || integer_at(call, count) != SQL_HASH_SEED)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct sql_value value = as_stored(type_at(call, i), call->arguments[i]);
        if (type_at(call, i)->collation || !sql_hash_value(type_at(call, i), &value, &hash))
            return false;
    }
    return give_integer(call, hash);
}

/* Spark hashes a narrow integer as an INT. */
static bool xxhash(const struct call *call)
{
    size_t count = call->node->count - 1;
    uint64_t hash = call->arguments[count].word;
    for (size_t i = 0; i < count; i++) {
        const struct sql_type *type = type_at(call, i);
        uint64_t word = htole64(call->arguments[i].word);
        if (call->arguments[i].is_null)
            continue;
        if (type->kind == SQL_STRING && !type->collation)
            hash = XXH64(text_at(call, i).start, text_at(call, i).size, hash);
        else if (sql_width(type) > 0 && !is_real(type))
            hash = XXH64(&word, MAX(sql_width(type), 4), hash);
        else
            return false;
    }
    return give_integer(call, (int64_t)hash);
}

const struct function logic_functions[] = {
    {"=", "aa", 'b', compare, EQUAL, .prepare = prepare_comparison},
    {"<", "aa", 'b', compare, LESS, .prepare = prepare_comparison},
    {"<=", "aa", 'b', compare, LESS | EQUAL, .prepare = prepare_comparison},
    {">", "aa", 'b', compare, GREATER, .prepare = prepare_comparison},
    {">=", "aa", 'b', compare, GREATER | EQUAL, .prepare = prepare_comparison},
    {"<=>", "aa", 'b', null_safe_equal, .takes_nulls = true, .prepare = prepare_comparison},
    {"IN", "aa*", 'b', is_in, .takes_nulls = true, .prepare = has_order},
    {"least", "aa*", 'a', extreme, LESS, .takes_nulls = true, .prepare = has_order},
    {"greatest", "aa*", 'a', extreme, GREATER, .takes_nulls = true, .prepare = has_order},
    {"AND", "bb", 'b', connect, false, .takes_nulls = true},
    {"OR", "bb", 'b', connect, true, .takes_nulls = true},
    {"NOT", "b", 'b', .apply = negate},
    {"isnull", "x", 'b', test_null, true, .takes_nulls = true},
    {"isnotnull", "x", 'b', test_null, false, .takes_nulls = true},
    {"coalesce", "a*", 'a', coalesce, .takes_nulls = true, .prepare = spell_nulls},
    {"hash", "xx*", 'i', murmur, .takes_nulls = true},
    {"xxhash64", "xx*", 'l', xxhash, .takes_nulls = true},
    {.name = NULL},
};
