#include "gcdump.h"

static const char *path;

static const char *beside(const char *trace) {
  return format("%.*s.gcdump", trace_stem(trace), trace);
}

static int run(char **operands, int count) {
  (void)count;
  ds_heap *heap;
  if (!path)
    path = strcmp(operands[0], "-") == 0 ? "-" : beside(operands[0]);
  if (!may_write_binary(path))
    return EXIT_USAGE;
  int exit_code = read_heap(operands[0], path, true, &heap);
  return show_saved_heap(exit_code, path, heap);
}

static const flag flags[] = {{"-o, --output", "FILE", parse_text, &path,
                              "Where the snapshot goes (default: TRACE, ending in .gcdump)"},
                             {0}};

const command gcdump_convert_command = {
    .name = "gcdump convert",
    .operands = "TRACE",
    .summary = "Turn the heap walk in a .nettrace file into a snapshot",
    .details =
        "Recording the walk takes little memory beside the target, and the graph can be built\n"
        "elsewhere.\n\n"
        "  dsctl trace collect -n Shop --duration 1s --buffersize 4095 -o walk.nettrace \\\n"
        "    --providers " DS_RUNTIME_PROVIDER ":0x1980001:5\n"
        "  dsctl gcdump convert walk.nettrace\n",
    .flags = {flags, json_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
