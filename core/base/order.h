/* For the comparison functions of qsort() and of the trees. */
#ifndef BLOCKFS_BASE_ORDER_H
#define BLOCKFS_BASE_ORDER_H

/* -1, 0 or 1. A subtraction could overflow. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
