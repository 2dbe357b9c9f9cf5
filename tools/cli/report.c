#include "tools/cli/report.h"

#include "base/digits.h"
#include "base/quantity.h"
#include "tools/cli/cli.h"

#include <libsmartcols/libsmartcols.h>
#include <locale.h>

#define NUMBER_TEXT_SIZE 32
#define JSON_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(6))

static int column_flags(const struct column *column)
{
    return (column->format == COLUMN_TEXT ? 0 : SCOLS_FL_RIGHT) |
           (column->optional ? SCOLS_FL_HIDDEN : 0);
}

static struct libscols_table *new_table(const struct column *columns)
{
    setlocale(LC_CTYPE, ""); /* libsmartcols escapes what the user's locale cannot print */
    struct libscols_table *table = scols_new_table();
    if (!table)
        return NULL;
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER); /* a name is never cut or folded */
    for (const struct column *column = columns; column->heading; column++) {
        if (!scols_table_new_column(table, column->heading, 0, column_flags(column))) {
            scols_unref_table(table);
            return NULL;
        }
    }
    return table;
}

struct report report_start(const struct column *columns, bool json)
{
    struct libscols_table *table = json ? NULL : new_table(columns);
    return (struct report){.columns = columns, .table = table, .out_of_memory = !json && !table};
}

static void spell_growth(json_int_t bytes, char text[static NUMBER_TEXT_SIZE])
{
    uint64_t size = magnitude_of_signed(bytes);
    const char *sign = bytes < 0 ? "-" : "+";
    snprintf(text, NUMBER_TEXT_SIZE, "%s%s", bytes == 0 ? "" : sign, size_text(size).text);
}

static const char *cell_text(const json_t *value, enum column_format format,
                             char number[static NUMBER_TEXT_SIZE])
{
    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    if (!json_is_number(value))
        return "-";
    if (format == COLUMN_GROWTH)
        spell_growth(json_integer_value(value), number);
    else if (format == COLUMN_SIZE)
        snprintf(number, NUMBER_TEXT_SIZE, "%s",
                 size_text((uint64_t)json_integer_value(value)).text);
    else
        snprintf(number, NUMBER_TEXT_SIZE, "%.*f", format == COLUMN_DECIMAL ? 2 : 0,
                 json_number_value(value));
    return number;
}

static void reveal(struct libscols_column *column)
{
    scols_column_set_flags(column, scols_column_get_flags(column) & ~SCOLS_FL_HIDDEN);
}

static bool add_table_row(struct report *report, const json_t *row)
{
    struct libscols_line *line = scols_table_new_line(report->table, NULL);
    for (size_t i = 0; line && report->columns[i].heading; i++) {
        char number[NUMBER_TEXT_SIZE];
        const json_t *value = json_object_get(row, report->columns[i].field);
        if (scols_line_set_data(line, i, cell_text(value, report->columns[i].format, number)) < 0)
            return false;
        if (value && !json_is_null(value))
            reveal(scols_table_get_column(report->table, i));
    }
    return line != NULL;
}

/* A failed write stays on the stream, where main() finds it. */
static bool put_json_line(const json_t *row)
{
    return (json_dumpf(row, stdout, JSON_FLAGS) == 0 && putchar('\n') != EOF) || ferror(stdout);
}

void report_add(struct report *report, json_t *row)
{
    if (!row || report->out_of_memory)
        report->out_of_memory = true;
    else
        report->out_of_memory = !(report->table ? add_table_row(report, row) : put_json_line(row));
    json_decref(row);
}

bool report_has_table(const struct report *report)
{
    return report->table && !report->out_of_memory && !scols_table_is_empty(report->table);
}

int report_finish(struct report *report, int status)
{
    if (report_has_table(report))
        report->out_of_memory = scols_print_table(report->table) < 0;
    scols_unref_table(report->table);
    report->table = NULL;
    return report->out_of_memory ? cli_fail("out of memory") : status;
}
