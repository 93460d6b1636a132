/* What being watched costs a busy program, beside being traced by dotnet-trace with the same
 * providers. Spells with and without the tool alternate, as the machine's speed drifts. */
#include "tests/bench/bench.h"

#include <signal.h>

enum {
  ROUNDS = 3,
  SPELL_MS = 1000
};

static child *target;

static double work_per_second(void) {
  double rounds = strtod(ask(target, "rounds"), NULL);
  double start = now();
  sleep_ms(SPELL_MS);
  return (strtod(ask(target, "rounds"), NULL) - rounds) / (now() - start);
}

/* The percentage of its work that the program loses while `command` runs. */
static double slowdown(const char *command, const char *events) {
  double losses[ROUNDS];
  for (int i = 0; i < ROUNDS; i++) {
    double before = work_per_second();
    child *tool = spawn("exec %s -p %d %s --providers Incident >/dev/null 2>&1", command,
                        target->pid, events);
    wait_until(strcmp(ask(target, "enabled"), "on") == 0);
    sleep_ms(SPELL_MS / 2);
    losses[i] = 100 * (1 - work_per_second() / before);
    kill(tool->pid, SIGTERM);
    wait_for_exit(tool);
  }
  return median(losses, ROUNDS);
}

static void compare(const char *label, const char *profiles) {
  const char *events = text("--profile %s", profiles);
  double ours = slowdown(text(DSCTL " watch -o %s", scratch("saved")), events);
  double theirs =
      slowdown(text("%s collect -o %s", peer_tool("dotnet-trace"), scratch("theirs")), events);
  report(label, "%", ours, theirs, 0);
}

int main(void) {
  select_runtime(NEWEST);
  target = start_target("Incident", "", "serve");
  sleep_ms(3 * SPELL_MS); /* For the JIT to finish optimising. */
  compare("Slowdown of a watched program, default providers",
          "dotnet-common,dotnet-sampled-thread-time");
  compare("The same without the sampler", "dotnet-common");
  kill_children();
  return goals_missed();
}
