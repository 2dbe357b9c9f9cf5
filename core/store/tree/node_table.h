/* Live nodes by number. All zeros is an empty table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct node;

struct node_table {
    struct node **buckets;
    size_t size; /* zero, or a power of two */
    size_t count;
};

/* Grows the table for that many nodes in all, if memory allows. */
void node_table_expect(struct node_table *table, size_t count);

/* -ENOMEM only for the first node: a table that cannot grow just gets slower. */
int node_table_add(struct node_table *table, struct node *node);
void node_table_remove(struct node_table *table, const struct node *node);
struct node *node_table_find(const struct node_table *table, uint64_t ino);

/* NULL gives the first. The order of two nodes never changes, whatever else comes and goes. */
struct node *node_table_next(const struct node_table *table, const struct node *node);

/* Leaves the nodes alone. */
void node_table_free(struct node_table *table);
