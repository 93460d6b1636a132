/* The table of `counters monitor`. */
#include "counters.h"
#include "screen.h"

#include <math.h>

enum {
  HISTORY = 40,
  LABEL_SIZE = 256,
  NUMBER_SIZE = 32,
  NUMBER_WIDTH = 14,
  FULL_NUMBER_WIDTH = 20,
  LEAST_LABEL_WIDTH = 24,
  LEAST_HISTORY_WIDTH = 10,
  /* The quantiles that a runtime reports. */
  HISTOGRAM_ROWS = 3
};

typedef struct row {
  uint64_t id; /* The series', or 0 for a provider's heading. */
  char label[LABEL_SIZE];
  bool known;
  bool has_delta;
  bool has_rate;
  double value;
  double delta;
  double rate;
  double history[HISTORY]; /* The latest last; not a number where there is a gap. */
} row;

static row *rows;
static size_t row_count;
static uint64_t newest_id;

static void append(char *label, const char *before, const char *text, const char *after) {
  size_t size = strlen(label);
  snprintf(label + size, LABEL_SIZE - size, "%s%s%s", before, text, after);
}

static void name_row(row *self, const ds_counter *counter, uint32_t quantile) {
  snprintf(self->label, LABEL_SIZE, "  %s", counter->name);
  if (counter->kind == DS_COUNTER_HISTOGRAM)
    append(self->label, " p", quantile == 0 ? "50" : quantile == 1 ? "95" : "99", "");
  if (counter->unit[0])
    append(self->label, " (", counter->unit, ")");
  for (uint32_t i = 0; i < counter->tag_count; i++) {
    append(self->label, " ", counter->tags[i].key, "=");
    append(self->label, "", counter->tags[i].value, "");
  }
}

static void record(row *self, const ds_counter *counter, uint32_t quantile) {
  bool is_histogram = counter->kind == DS_COUNTER_HISTOGRAM;
  bool known = !is_histogram || quantile < counter->quantile_count;
  double value = !known ? NAN : is_histogram ? counter->quantiles[quantile].value : counter->value;
  self->has_delta = is_histogram ? known && self->known : counter->has_change;
  self->delta = is_histogram ? value - self->value : counter->change;
  self->has_rate = counter->kind == DS_COUNTER_TOTAL && counter->has_change;
  self->rate = counter->rate;
  self->known = known;
  self->value = value;
  memmove(self->history, self->history + 1, sizeof self->history - sizeof self->history[0]);
  self->history[HISTORY - 1] = counter->kind != DS_COUNTER_TOTAL ? value
                               : self->has_rate                  ? self->rate
                                                                 : NAN;
}

static uint32_t rows_for(const ds_counter *counter) {
  return counter->kind == DS_COUNTER_HISTOGRAM ? HISTOGRAM_ROWS : 1;
}

static bool starts_provider(const ds_counters *counters, size_t index) {
  return index == 0 || strcmp(ds_counters_at(counters, index)->provider,
                              ds_counters_at(counters, index - 1)->provider) != 0;
}

/* Series keep their order, so one pass through the old rows finds each one's history. */
static void carry_over(row *self, const ds_counter *counter, uint32_t quantile, size_t *old) {
  while (counter->id <= newest_id && *old < row_count && rows[*old].id != counter->id)
    ++*old;
  if (counter->id <= newest_id && *old < row_count) {
    *self = rows[(*old)++];
    return;
  }
  self->id = counter->id;
  name_row(self, counter, quantile);
  for (size_t i = 0; i < HISTORY; i++)
    self->history[i] = NAN;
}

void update_table(const ds_counters *counters) {
  const ds_counter *counter;
  size_t count = 0;
  for (size_t i = 0; (counter = ds_counters_at(counters, i)); i++)
    count += starts_provider(counters, i) + rows_for(counter);
  row *updated = calloc(count + 1, sizeof *updated);
  if (!updated)
    return;

  row *next = updated;
  size_t old = 0;
  uint64_t highest_id = newest_id;
  for (size_t i = 0; (counter = ds_counters_at(counters, i)); i++) {
    if (starts_provider(counters, i))
      append((next++)->label, "", counter->provider, "");
    for (uint32_t quantile = 0; quantile < rows_for(counter); quantile++, next++) {
      carry_over(next, counter, quantile, &old);
      if (counter->fresh)
        record(next, counter, quantile);
    }
    if (counter->id > highest_id)
      highest_id = counter->id;
  }
  free(rows);
  rows = updated;
  row_count = count;
  newest_id = highest_id;
}

void free_table(void) {
  free(rows);
  rows = NULL;
  row_count = 0;
}

/* Drawing */

typedef struct layout {
  const table_style *style;
  int label_width;
  int number_width;
  int history_width;
  bool deltas;
  bool rates;
} layout;

/* A narrow screen loses the rates, then the history, then the deltas. */
static layout lay_out(const table_style *style, int width) {
  layout made = {style, .number_width = style->abbreviate ? NUMBER_WIDTH : FULL_NUMBER_WIDTH};
  int spare = width - LEAST_LABEL_WIDTH - made.number_width;
  made.deltas = style->deltas && spare >= made.number_width;
  spare -= made.deltas ? made.number_width : 0;
  made.history_width = spare >= LEAST_HISTORY_WIDTH + 2 ? LEAST_HISTORY_WIDTH : 0;
  spare -= made.history_width > 0 ? made.history_width + 2 : 0;
  made.rates = made.history_width > 0 && spare >= made.number_width;
  spare -= made.rates ? made.number_width : 0;

  int longest = LEAST_LABEL_WIDTH;
  for (size_t i = 0; i < row_count; i++)
    if ((int)strlen(rows[i].label) > longest)
      longest = (int)strlen(rows[i].label);
  made.label_width = LEAST_LABEL_WIDTH + spare < longest ? LEAST_LABEL_WIDTH + spare : longest;
  spare -= made.label_width - LEAST_LABEL_WIDTH;
  if (made.history_width > 0)
    made.history_width +=
        spare < HISTORY - made.history_width ? spare : HISTORY - made.history_width;
  return made;
}

static void format_number(const layout *self, double value, char text[NUMBER_SIZE]) {
  double size = fabs(value);
  if (!isfinite(value)) {
    snprintf(text, NUMBER_SIZE, "%s", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
  } else if (size >= (self->style->abbreviate ? 1e8 : 1e18) || (size > 0 && size < 0.001)) {
    snprintf(text, NUMBER_SIZE, "%.4e", value);
  } else {
    char *end = text + snprintf(text, NUMBER_SIZE, size < 1e14 ? "%.3f" : "%.0f.", value);
    while (end[-1] == '0')
      end--;
    end[end[-1] == '.' ? -1 : 0] = '\0';
  }
}

static void draw_cell(const layout *self, int *column, const char *text) {
  char padded[2 * NUMBER_SIZE];
  snprintf(padded, sizeof padded, "%*s", self->number_width, text);
  print_at(*column, self->number_width, padded);
  *column += self->number_width;
}

static void draw_number(const layout *self, int *column, bool known, double value) {
  char text[NUMBER_SIZE] = "";
  if (known)
    format_number(self, value, text);
  draw_cell(self, column, text);
}

static void draw_history(const double *values, int count, int column) {
  double low = INFINITY;
  double high = -INFINITY;
  for (int i = 0; i < count; i++) {
    low = isfinite(values[i]) && values[i] < low ? values[i] : low;
    high = isfinite(values[i]) && values[i] > high ? values[i] : high;
  }
  char text[3 * HISTORY + 1];
  char *at = text;
  bool blocks = screen_has_unicode();
  double range = high / 2 - low / 2;
  for (int i = 0; i < count; i++) {
    int level =
        range > 0 && isfinite(values[i]) ? (int)((values[i] / 2 - low / 2) / range * 7.99) : 0;
    if (!isfinite(values[i]))
      *at++ = ' ';
    else if (blocks)
      at += sprintf(at, "\xE2\x96%c", 0x81 + level);
    else
      *at++ = "_.,-=+*#"[level];
  }
  *at = '\0';
  print_at(column, count, text);
}

static void draw_row(const layout *self, const row *shown) {
  int column = self->label_width + 1;
  print_at(1, self->label_width, shown->label);
  if (shown->id == 0)
    return;
  draw_number(self, &column, shown->known, shown->value);
  if (self->deltas)
    draw_number(self, &column, shown->has_delta, shown->delta);
  if (self->rates)
    draw_number(self, &column, shown->has_rate, shown->rate);
  draw_history(shown->history + HISTORY - self->history_width, self->history_width, column + 2);
}

static void draw_header(const layout *self) {
  int column = self->label_width + 1;
  print_at(1, self->label_width, "Name");
  draw_cell(self, &column, "Value");
  if (self->deltas)
    draw_cell(self, &column, "Last change");
  if (self->rates)
    draw_cell(self, &column, "Per second");
  print_at(column + 2, self->history_width, "History");
}

size_t draw_table(const table_style *style, size_t *first, int width, int height) {
  layout chosen = lay_out(style, width);
  size_t room = height > 1 ? (size_t)height - 1 : 0;
  if (*first + room > row_count)
    *first = row_count > room ? row_count - room : 0;
  begin_line(1);
  draw_header(&chosen);
  for (size_t i = 0; i < room; i++) {
    begin_line((int)i + 2);
    if (*first + i < row_count)
      draw_row(&chosen, &rows[*first + i]);
  }
  return row_count;
}
