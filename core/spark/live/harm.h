/* Whether sending a cached block would harm its executor. See the rules in live.h. Thread-safe. */
#pragma once

#include "spark/live/app.h"
#include "spark/live/replies.h"

/*
 * For the copy at `location`, which is one of the status's. Raises -EPERM or -ENOBUFS if it must
 * not be fetched, and otherwise tells whether the executor may have to serialize it.
 */
int harm_check(struct live_app *app, const struct live_block *block,
               const struct block_status *status, const struct live_location *location,
               bool *is_of_objects);

/* Call these two with the executor's exclusive lease, before and after asking it for objects. */
int harm_check_failures(struct live_app *app, const struct live_block *block);
void harm_note_failure(struct live_app *app, const struct live_block *block, int error);
