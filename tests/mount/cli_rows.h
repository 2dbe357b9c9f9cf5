/* The JSON lines that a command printed. All that is returned lives until the test ends. */
#pragma once

/*
 * The values of the space-separated `fields`, with spaces between them and a line for each row.
 * A string shows without quotes. A line that is not JSON, or lacks a field, fails the test.
 */
const char *fields_of(const char *json_lines, const char *fields);
