/* Starting programs on any platform, for tests that cannot count on a shell. */
#ifndef DS_TEST_PROGRAM_H
#define DS_TEST_PROGRAM_H

#include "tests/support/test.h"

#include <uv.h>

/* The `dotnet` that DOTNET_HOST names, and tests/targets/NAME.cs as built in DOTNET_TARGETS. */
const char *dotnet(void);
const char *assembly(const char *name);

typedef struct program {
  uv_process_t process;
  uv_pipe_t pipes[3];
  ds__buffer output;
  ds__buffer errors;
  unsigned open_outputs;
  bool exited;
  int64_t exit_code;
} program;

/* Starts a program with pipes for its standard streams. `variable` is "NAME=value", or NULL. */
#define start(variable, ...) start_program((variable), (const char *[]){__VA_ARGS__, NULL})
program *start_program(const char *variable, const char **arguments);

/* Starts Subject.cs and waits until it is ready. */
program *start_subject(const char *variable);

uint32_t pid_of(const program *self);
void send_bytes(program *self, void *data, size_t size);
void close_input(program *self);

/* Takes the next line of output, without its end. */
const char *read_line(program *self);
const char *ask(program *self, const char *line);

/* Waits for the program and its output to end, checks its exit code, and returns the output. */
const char *finish(program *self, int64_t exit_code);

/* Lets programs run for a moment. Fails the test once it has lasted a minute. */
void wait_a_moment(void);

/* cmocka's teardown: kills all that the test started. */
int end_programs(void **state);

#define program_test(name) cmocka_unit_test_teardown(name, end_programs)

#endif
