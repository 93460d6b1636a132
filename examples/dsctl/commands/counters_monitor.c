#include "counters.h"
#include "screen.h"

enum {
  /* How soon a key or a new size takes effect. */
  POLL_MS = 100,
  MAX_NOTICES = 8
};

static ds_counters_options options;
static table_style style = {.abbreviate = true};
static uint64_t updates;

static ds_flow print_lines(void *user, const ds_counters *counters) {
  (void)user;
  updates++;
  const ds_counter *counter;
  for (size_t i = 0; (counter = ds_counters_at(counters, i)); i++) {
    if (counter->fresh && json) {
      ds_json_begin_object(out, NULL);
      ds_json_counter(out, counter);
      ds_json_end_object(out);
    } else if (counter->fresh) {
      ds_output_counter(out, counter);
    }
  }
  return ds_output_flush(out, NULL) == DS_OK ? DS_CONTINUE : DS_STOP;
}

typedef struct view {
  ds_op *watch;
  ds_error outcome;
  ds_error notices[MAX_NOTICES]; /* Printed once the screen has been given back. */
  size_t notice_count;
  size_t first_row;
  int width;
  int height;
  bool stale;
  bool paused;
  bool stopping;
} view;

static ds_flow on_update(void *user, const ds_counters *counters) {
  view *self = user;
  updates++;
  update_table(counters);
  self->stale |= !self->paused;
  return DS_CONTINUE;
}

static void on_notice(void *user, const ds_error *notice) {
  view *self = user;
  if (self->notice_count < MAX_NOTICES)
    self->notices[self->notice_count++] = *notice;
  self->stale = true;
}

static void on_done(void *user, const ds_error *outcome) {
  ((view *)user)->outcome = *outcome;
}

static void draw(view *self) {
  int table_height = self->height - 1 - (self->notice_count > 0);
  size_t rows = draw_table(&style, &self->first_row, self->width, table_height);
  if (self->notice_count > 0 && self->height > 2) {
    begin_line(self->height - 1);
    print_at(1, self->width, self->notices[self->notice_count - 1].message);
  }
  char status[128];
  snprintf(status, sizeof status, "%s  q quits, p pauses%s",
           self->stopping || interrupted() ? "Stopping."
           : self->paused                  ? "Paused."
           : updates == 0                  ? "Waiting for the first report."
                                           : "Running.",
           (int)rows >= table_height ? ", arrows scroll" : "");
  begin_line(self->height);
  print_at(1, self->width, status);
  if (ds_output_flush(out, NULL) != DS_OK)
    ds_op_stop(self->watch);
  self->stale = false;
}

static void obey(view *self, int key) {
  size_t step = key == KEY_PAGE_UP || key == KEY_PAGE_DOWN ? (size_t)(self->height + 1) / 2 : 1;
  if (key == 'q' || key == 'Q' || key == KEY_INTERRUPT) {
    (self->stopping ? ds_op_cancel : ds_op_stop)(self->watch);
    self->stopping = true;
  } else if (key == 'p' || key == 'P' || key == 'r' || key == 'R') {
    self->paused = (key == 'p' || key == 'P') && !self->paused;
  } else if (key == KEY_DOWN || key == KEY_PAGE_DOWN) {
    self->first_row += step;
  } else if (key == KEY_UP || key == KEY_PAGE_UP) {
    self->first_row -= step < self->first_row ? step : self->first_row;
  }
  self->stale = true;
}

static void turn(view *self) {
  int width;
  int height;
  screen_size(&width, &height);
  self->stale |= width != self->width || height != self->height || interrupted();
  self->width = width;
  self->height = height;
  for (int key; (key = next_key()) != KEY_NONE;)
    obey(self, key);
  if (self->stale)
    draw(self);
}

static ds_status show_table(ds_client *client, ds_error *error) {
  static view self;
  options.on_update = on_update;
  options.on_notice = on_notice;
  options.user = &self;
  ds_call call = {.size = sizeof call, .done = on_done, .user = &self, .op = &self.watch};
  ds_counters_watch(client, &options, &call, &self.outcome);
  while (self.watch) {
    turn(&self);
    ds_loop_run(ds_client_loop(client), POLL_MS, NULL);
  }
  close_screen();
  free_table();
  for (size_t i = 0; i < self.notice_count; i++)
    show_counter_notice(NULL, &self.notices[i]);
  *error = self.outcome;
  return error->status;
}

static int monitor(ds_client *client) {
  ds_error error;
  options.on_update = print_lines;
  /* A command that we launched has the keyboard. */
  ds_status status = !json && open_screen(!launch_command)
                         ? show_table(client, &error)
                         : ds_counters_watch(client, &options, NULL, &error);
  return counters_exit_code(status, updates, &error);
}

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  int exit_code = prepare_counters(&options);
  return exit_code == EXIT_DONE ? with_target(monitor) : exit_code;
}

static const flag flags[] = {{"--showDeltas", NULL, parse_switch, &style.deltas,
                              "Add a column with each value's last change"},
                             {"--abbreviateLargeNumbers", NULL, parse_switch, &style.abbreviate,
                              "Show values from 100,000,000 on with an exponent (default: true)"},
                             {0}};

const command counters_monitor_command = {
    .name = "counters monitor",
    .summary = "Show a process's counters as they change",
    .details =
        "On a terminal it shows a table: q quits, p pauses, and the arrow and page keys scroll.\n"
        "Into a pipe, or with --json, it prints a line for each report.\n\n"
        "  dsctl counters monitor -n Shop\n"
        "  dsctl counters monitor -p 1234 --counters 'System.Runtime,Shop[orders]' --json\n",
    .flags = {flags, counter_flags, duration_flags, target_flags, json_flags},
    .run = run};
