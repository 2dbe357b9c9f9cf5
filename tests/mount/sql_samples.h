/* The Spark SQL samples, as words for a shell. Their README says what each shuffle holds. */
#pragma once

#include "tests/support/mount.h"

#define SQL "\"$SAMPLES-sql\""
#define SQL_BLOCKS SQL "/blockmgr"
#define SQL_EVENTS SQL "/events"
#define SCHEMA_OF(shuffle) "--schema @" SQL "/" #shuffle ".ddl.txt"
#define ENCRYPTED "\"$SAMPLES-settings\"/encrypted-spills"
