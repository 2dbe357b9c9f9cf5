/*
 * A chained hash table, at one pointer for each node; uthash's handle would add 56 bytes to each of
 * a million. The low bits of a hash pick the bucket. Chains are sorted, and buckets walked, by the
 * bits of the hash from the lowest up, and that order is the same at any size.
 */
#include "store/tree/node_table.h"

#include "store/tree/node.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_SIZE = 256,
    MAX_NODES_PER_BUCKET = 2
};

/*
 * Consecutive numbers get neighbouring buckets, for the CPU's cache. Numbers a fixed stride apart
 * are still spread over all buckets.
 */
static uint64_t hash_of(uint64_t ino)
{
    return ino + ((ino >> 8) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static bool comes_before(uint64_t ino, uint64_t other)
{
    uint64_t differences = hash_of(ino) ^ hash_of(other);
    return differences ? !(hash_of(ino) & differences & -differences) : ino < other;
}

static size_t bucket_of(const struct node_table *table, uint64_t ino)
{
    return (size_t)hash_of(ino) & (table->size - 1);
}

/* Counts with the bits reversed, and so gives zero after the last. */
static size_t bucket_after(const struct node_table *table, size_t bucket)
{
    size_t bit = table->size / 2;
    for (; bucket & bit; bit /= 2)
        bucket ^= bit;
    return bucket | bit;
}

/* The pointer in the chain at which the node of that number is, or would be inserted. */
static struct node **place_of(const struct node_table *table, uint64_t ino)
{
    struct node **link = &table->buckets[bucket_of(table, ino)];
    while (*link && comes_before((*link)->ino, ino))
        link = &(*link)->next_in_table;
    return link;
}

static void insert(struct node_table *table, struct node *node)
{
    struct node **link = place_of(table, node->ino);
    node->next_in_table = *link;
    *link = node;
}

void node_table_expect(struct node_table *table, size_t count)
{
    if (count <= table->size * MAX_NODES_PER_BUCKET)
        return;
    size_t size = FIRST_SIZE;
    while (size * MAX_NODES_PER_BUCKET < count)
        size *= 2;
    struct node_table larger = {calloc(size, sizeof(struct node *)), size, table->count};
    if (!larger.buckets)
        return;
    for (size_t i = 0; i < table->size; i++) {
        for (struct node *node = table->buckets[i], *next; node; node = next) {
            next = node->next_in_table;
            insert(&larger, node);
        }
    }
    free(table->buckets);
    *table = larger;
}

int node_table_add(struct node_table *table, struct node *node)
{
    node_table_expect(table, table->count + 1);
    if (!table->buckets)
        return -ENOMEM;
    insert(table, node);
    table->count++;
    return 0;
}

void node_table_remove(struct node_table *table, const struct node *node)
{
    *place_of(table, node->ino) = node->next_in_table;
    table->count--;
}

struct node *node_table_find(const struct node_table *table, uint64_t ino)
{
    struct node *node = table->buckets ? *place_of(table, ino) : NULL;
    return node && node->ino == ino ? node : NULL;
}

struct node *node_table_next(const struct node_table *table, const struct node *node)
{
    if (!table->buckets)
        return NULL;
    struct node *next = node ? node->next_in_table : table->buckets[0];
    size_t bucket = node ? bucket_of(table, node->ino) : 0;
    while (!next && (bucket = bucket_after(table, bucket)) != 0)
        next = table->buckets[bucket];
    return next;
}

void node_table_free(struct node_table *table)
{
    free(table->buckets);
    *table = (struct node_table){0};
}
