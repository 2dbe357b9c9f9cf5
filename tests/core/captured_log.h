/* Keeps the library's log for a test to read. */
#pragma once

void capture_log(void);

/* Every line since capture_log(), each with a newline. Valid until the test ends. */
const char *captured_log(void);
