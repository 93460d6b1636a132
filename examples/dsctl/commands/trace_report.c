#include "profile.h"

uint32_t row_limit;

static const struct {
  const char *name;
  int (*run)(const char *path);
} reports[] = {
    {"topN", report_top},        {"gc", report_gc},
    {"threads", report_threads}, {"exceptions", report_exceptions},
    {"alloc", report_alloc},     {"contention", report_contention},
    {"loads", report_loads},     {"open", report_open},
};

static int run(char **operands, int count) {
  const char *names = "";
  for (size_t i = 0; i < sizeof reports / sizeof reports[0]; i++) {
    if (count == 2 && find_choice(reports[i].name, operands[1]) == 0)
      return reports[i].run(operands[0]);
    names = format("%s%s%s", names, i > 0 ? ", " : "", reports[i].name);
  }
  if (count == 2)
    return usage_error("there is no report \"%.100s\"; choose from %s", operands[1], names);
  return usage_error("name a report after the file: %s", names);
}

static const flag flags[] = {
    {"-n, --number", "COUNT", parse_count, &row_limit,
     "How many rows to show (default: 5 for topN; for groups, 10 as text and all as JSON)"},
    {0}};

const command trace_report_command = {
    .name = "trace report",
    .operands = "FILE REPORT",
    .summary = "Answer a question from a trace",
    .details = "  topN        The methods that took the most time\n"
               "  gc          Garbage collections: totals by generation, then a row for each\n"
               "  threads     Who started threads\n"
               "  exceptions  Who threw what\n"
               "  alloc       Who allocated what, sampled about every 100 kB\n"
               "  contention  Who waited for locks, and how long\n"
               "  loads       Who loaded assemblies, and how long that took\n"
               "  open        Who opened GC handles or started operations that never ended\n\n"
               "`trace collect --profile REPORT` records what each of the who reports needs.\n\n"
               "  dsctl trace report shop.nettrace exceptions\n",
    .flags = {flags, top_flags, view_flags, open_flags, json_flags},
    .min_operands = 1,
    .max_operands = 2,
    .run = run};
