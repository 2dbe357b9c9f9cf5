/*
 * Waking a sleeping core takes longer than answering a request, and a tool that reads small files
 * sends its next request within microseconds. So while requests come that fast, one thread polls
 * for the next instead of sleeping. It does so only while there are cores to spare. Polling
 * on a busy machine would take time from the job, and make the scheduler hold the daemon back.
 * Thread-safe.
 */
#pragma once

/* Call these while no other thread uses the rest. Without /proc, no thread polls. */
void standby_start(void);
void standby_end(void);

void standby_note_request(void);

/* Returns when the device has a request, or soon. */
void standby_await(int device);
