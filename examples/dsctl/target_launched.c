/* A target that dsctl starts, and stays with until it ends. */
#include "target.h"

#include <signal.h>
#include <uv.h>

enum {
  /* How long a command has to obey SIGTERM once --duration is over. */
  GRACE_MS = 10 * 1000,
  KILL = 9
};

bool shield_command;

typedef struct launched {
  ds_launch *launch;
  bool ended;
  int32_t exit_code;
} launched;

static uint64_t now_ms(void) {
  return uv_hrtime() / 1000000;
}

static ds_status wait_for(launched *child, uint32_t timeout_ms) {
  ds_call call = {.size = sizeof call, .timeout_ms = timeout_ms};
  ds_status status = ds_launch_wait(child->launch, &child->exit_code, &call, NULL);
  child->ended = status == DS_OK;
  return status;
}

/* A request to stop may be left over on the loop. */
static void wait_regardless(launched *child, uint32_t timeout_ms) {
  while (wait_for(child, timeout_ms) == DS_ERROR_CANCELLED)
    continue;
}

/* Returns once the command has ended, --duration is over, or there is a signal. */
static void let_run(launched *child, uint64_t start) {
  for (bool time_left = true; time_left && !child->ended && !interrupted();) {
    uint64_t elapsed = now_ms() - start;
    uint64_t left = elapsed < duration_ms ? duration_ms - elapsed : 1;
    time_left = duration_ms == 0 || left > 1;
    if (wait_for(child, duration_ms == 0 ? 0 : (uint32_t)(left < INT32_MAX ? left : INT32_MAX)) ==
        DS_ERROR_MEMORY)
      return;
  }
}

/* What the command says on being ended by us is no result of its own. */
static void terminate(launched *child) {
  note("--duration is over; ending the command");
  ds_launch_signal(child->launch, SIGTERM, NULL);
  wait_regardless(child, GRACE_MS);
  ds_launch_signal(child->launch, KILL, NULL);
  wait_regardless(child, 0);
  child->exit_code = EXIT_DONE;
}

static ds_status accept_first(ds_launch *launch, uint32_t timeout_ms, ds_client **client,
                              ds_error *error) {
  ds_call call = {.size = sizeof call, .timeout_ms = timeout_ms ? timeout_ms : UINT32_MAX};
  return ds_launch_accept(launch, client, &call, error);
}

/* Sessions end before a signal is passed on, so that their traces are whole. */
static int accompany(ds_launch *launch, ds_loop *loop, uint32_t timeout_ms, target_user use) {
  launched child = {launch};
  ds_client *client;
  ds_error error;
  forward_signals(ds_launch_pid(launch));
  ds_status status = accept_first(launch, timeout_ms, &client, &error);
  uint64_t start = now_ms();
  int exit_code = status == DS_OK ? use(client) : failed(&error);
  let_run(&child, start);
  exit_code = finish_children(loop, exit_code);

  handle_interrupts(NULL);
  forward_interrupts();
  if (!child.ended && duration_ms != 0 && !interrupted())
    terminate(&child);
  else
    wait_regardless(&child, 0);
  return exit_code != EXIT_DONE ? exit_code : child.exit_code;
}

int with_launched_target(uint32_t timeout_ms, target_user use) {
  ds_launch_options options = {.size = sizeof options,
                               .timeout_ms = timeout_ms,
                               .output_to_stderr = json || binary_on_stdout,
                               .own_session = shield_command && take_over_terminal_signals(),
                               .on_child = children_handler()};
  ds_launch *launch = NULL;
  ds_error error;
  ds_status status = ds_loop_new(&options.loop, &error);
  if (status == DS_OK)
    status = ds_launch_start((const char *const *)launch_command, &options, &launch, &error);
  handle_interrupts(options.loop);
  int exit_code =
      status == DS_OK ? accompany(launch, options.loop, timeout_ms, use) : failed(&error);
  handle_interrupts(NULL);
  ds_launch_free(launch);
  ds_loop_free(options.loop);
  return exit_code;
}
