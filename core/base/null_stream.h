/* A descriptor to put in place of a standard stream that is no longer wanted. */
#pragma once

/*
 * Opens /dev/null with the flags of open(2). In a root without it, the descriptor is one on which
 * reads and writes fail. A standard stream that is closed becomes such a descriptor too, so that no
 * later file takes its number. Returns -1 and sets errno as open(2) does. Safe in a signal handler.
 */
int null_stream_open(int flags);
