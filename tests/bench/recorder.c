/* What being watched costs a busy program, beside being traced by dotnet-trace with the same
 * providers. Spells with and without the tool alternate, as the machine's speed drifts. */
#include "tests/bench/bench.h"

#include <signal.h>

enum {
  ROUNDS = 5,
  SPELL_MS = 600
};

static child *target;

static double work_per_second(void) {
  double rounds = strtod(ask(target, "rounds"), NULL);
  double start = now();
  sleep_ms(SPELL_MS);
  return (strtod(ask(target, "rounds"), NULL) - rounds) / (now() - start);
}

/* How long its work takes while `command` runs, as a percentage of how long it takes alone. */
static double slowdown(const char *command, const char *events) {
  double times[ROUNDS];
  for (int i = 0; i < ROUNDS; i++) {
    double before = work_per_second();
    child *tool = spawn("exec %s -p %d %s --providers Incident >/dev/null 2>&1", command,
                        target->pid, events);
    wait_until(strcmp(ask(target, "enabled"), "on") == 0);
    sleep_ms(SPELL_MS);
    times[i] = 100 * before / work_per_second();
    kill(tool->pid, SIGTERM);
    wait_for_exit(tool);
  }
  return median(times, ROUNDS);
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
  sleep_ms(5 * SPELL_MS); /* For the JIT to finish optimising. */
  compare("A watched program's time (alone: 100), by default",
          "dotnet-common,dotnet-sampled-thread-time");
  compare("The same without the sampler", "dotnet-common");
  kill_children();
  return goals_missed();
}
