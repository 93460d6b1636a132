#include "dsctl.h"

static ds_profiler_options profiler = {.size = sizeof profiler};
static const char *data;

static int load(ds_client *client) {
  ds_error error;
  return ds_load_profiler(client, &profiler, NULL, &error) == DS_OK ? EXIT_DONE : failed(&error);
}

static int run(char **operands, int count) {
  (void)count;
  int verb = find_choice("attach|startup", operands[0]);
  if (verb < 0 || !profiler.clsid)
    return usage_error("write profiler attach or profiler startup, the library, and --clsid GUID");
  profiler.at_startup = verb == 1;
  profiler.path = operands[1];
  profiler.data = data;
  profiler.data_size = data ? strlen(data) : 0;
  return with_target(load);
}

static const flag flags[] = {
    {"--clsid, --guid", "GUID", parse_text, &profiler.clsid, "The profiler's class id"},
    {"--data", "TEXT", parse_text, &data, "Bytes for an attached profiler's InitializeForAttach"},
    {0}};

const command profiler_command = {.name = "profiler",
                                  .operands = "attach|startup LIBRARY",
                                  .summary = "Load a native profiler into a process",
                                  .details = "attach loads it now. startup, which needs .NET 6, "
                                             "loads it when a suspended runtime resumes.\n"
                                             "LIBRARY is a path as the target sees it.\n\n"
                                             "  dsctl profiler attach ./libprofiler.so --clsid "
                                             "cf0d821e-299b-5307-a3d8-b283c03916dd -p 1234\n",
                                  .flags = {flags, target_flags},
                                  .min_operands = 2,
                                  .max_operands = 2,
                                  .run = run};
