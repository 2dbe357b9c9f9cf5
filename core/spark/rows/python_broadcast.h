/* broadcast_N_python, the executor's copy of a PySpark broadcast: one pickle, never compressed. */
#pragma once

#include "spark/rows/row_kind.h"

extern const struct row_kind python_broadcast_kind;
