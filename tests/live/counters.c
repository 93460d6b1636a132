/* Counters of real runtimes, through the library. */
#include "tests/support/allocation.h"
#include "tests/support/live/live.h"

#include <dsclient/counter_output.h>
#include <dsclient/prometheus.h>

#include <locale.h>
#include <math.h>

#define ODD_TAG "a,b \"c\" \\d\ne=\xC3\xA9\xF0\x9F\x98\x80\x1b[31m"

/* An operation on a loop that the test turns while it waits. */
typedef struct watch {
  ds_client *client;
  ds_op *op;
  const ds_counters *counters;
  unsigned updates;
  ds_error outcome;
  char notices[4096];
  ds_counter changed[8]; /* For some names, the first report with a change. */
  ds_quantile quantiles[3];
} watch;

static void keep_change(watch *self, const ds_counter *counter) {
  ds_counter *slot = self->changed;
  while (slot->id != 0 && slot->id != counter->id && slot + 1 < self->changed + 8)
    slot++;
  if (slot->id == 0 && counter->kind == DS_COUNTER_TOTAL && counter->change != 0)
    *slot = *counter;
  if (counter->quantile_count == 3)
    memcpy(self->quantiles, counter->quantiles, sizeof self->quantiles);
}

static ds_flow on_update(void *user, const ds_counters *counters) {
  watch *self = user;
  self->counters = counters;
  self->updates++;
  for (size_t i = 0; i < ds_counters_count(counters); i++)
    keep_change(self, ds_counters_at(counters, i));
  return DS_CONTINUE;
}

static void on_notice(void *user, const ds_error *notice) {
  char *notices = ((watch *)user)->notices;
  snprintf(strchr(notices, '\0'), 600, "%s: %.500s\n", ds_status_name(notice->status),
           notice->message);
}

static void on_done(void *user, const ds_error *result) {
  watch *self = user;
  self->outcome = *result;
  self->counters = NULL;
}

static ds_flow stop_at_once(void *user, const ds_counters *counters) {
  (void)user;
  assert_true(ds_counters_count(counters) > 0);
  return DS_STOP;
}

static ds_flow abort_at_once(void *user, const ds_counters *counters) {
  stop_at_once(user, counters);
  return DS_ABORT;
}

static void begin(watch *self, const child *target, ds_counters_options options) {
  *self = (watch){0};
  options.size = sizeof options;
  options.interval_ms = options.interval_ms ? options.interval_ms : 100;
  options.on_update = on_update;
  options.on_notice = on_notice;
  options.user = self;
  ds_call call = {sizeof call, 0, on_done, self, &self->op};
  assert_ok(ds_client_open_pid((uint32_t)target->pid, NULL, &self->client, &last_error));
  assert_ok(ds_counters_watch(self->client, &options, &call, &last_error));
}

static bool turn(watch *self) {
  return ds_loop_run(ds_client_loop(self->client), 10, NULL) == DS_OK;
}

#define await(self, condition) wait_until((turn(self), condition))

static ds_status end(watch *self) {
  ds_op_stop(self->op);
  wait_until(turn(self));
  ds_client_free(self->client);
  last_error = self->outcome;
  return self->outcome.status;
}

static const ds_counter *find(const watch *self, const char *name) {
  for (size_t i = 0; self->counters && i < ds_counters_count(self->counters); i++)
    if (strcmp(ds_counters_at(self->counters, i)->name, name) == 0)
      return ds_counters_at(self->counters, i);
  return NULL;
}

static const ds_counter *get(const watch *self, const char *name) {
  const ds_counter *counter = find(self, name);
  assert_non_null(counter);
  return counter;
}

static const ds_counter *first_change(const watch *self, const char *name) {
  for (size_t i = 0; find(self, name) && i < DS__COUNT(self->changed); i++)
    if (self->changed[i].id == get(self, name)->id)
      return &self->changed[i];
  return NULL;
}

TEST(event_counters_come_out_exactly) {
  child *target = start_target("Counters", "", "comma");
  watch plant;
  begin(&plant, target, (ds_counters_options){.counters = "Plant,System.Runtime[Working-Set]"});
  await(&plant, find(&plant, "turns") && find(&plant, "working-set"));
  ask(target, "make");
  await(&plant, first_change(&plant, "parts-made") && get(&plant, "turns")->value > 50);

  const ds_counter *parts = first_change(&plant, "parts-made");
  assert_true(parts->value == 7 && parts->change == 7 && parts->rate == 7 / parts->interval);
  assert_int_equal(parts->period_ms, 100);
  const ds_counter *pressure = get(&plant, "pressure");
  assert_true(pressure->value == 42.5 && pressure->kind == DS_COUNTER_GAUGE && !pressure->is_meter);
  assert_int_equal(pressure->tag_count, 1);
  assert_string_equal(text("%s %s", pressure->tags[0].key, pressure->tags[0].value), "line a:1");
  assert_string_equal(get(&plant, "tank-size")->description, "Tank, \"big\"");
  assert_string_equal(get(&plant, "tank-size")->unit, "MB");
  assert_true(isnan(get(&plant, "unknown")->value));
  assert_int_equal(ds_counters_count(plant.counters), 7);

  /* The process reports at the shortest interval that anybody has asked for. */
  watch slow;
  begin(&slow, target,
        (ds_counters_options){.interval_ms = 5000, .counters = "EventCounters\\Plant"});
  await(&slow, find(&slow, "turns") && fabs(get(&slow, "turns")->rate - 100) < 2);
  assert_int_equal(get(&slow, "turns")->period_ms, 100);
  assert_ok(end(&slow));
  assert_ok(end(&plant));
  assert_string_equal(ask(target, "listening"), "no");
}

static void check_shop(const watch *shop) {
  const ds_counter *orders = get(shop, "orders");
  assert_true(orders->value == 3 && orders->is_meter && orders->kind == DS_COUNTER_TOTAL);
  assert_string_equal(text("%s|%s|%s=%s|%s=%s", orders->unit, orders->description,
                           orders->tags[0].key, orders->tags[0].value, orders->tags[1].key,
                           orders->tags[1].value),
                      "{order}|Orders taken|region=north|tier=gold");
  const ds_counter *sent = first_change(shop, "sent");
  assert_true(sent && sent->change == 1000 && sent->rate == 1000 / sent->interval);
  assert_true(get(shop, "served")->change == 10 && get(shop, "temperature")->value == 21.5);
  assert_true(shop->quantiles[0].rank == 0.5 && shop->quantiles[2].rank == 0.99);
  const ds_counter *latency = get(shop, "latency");
  assert_true(latency->has_count == (runtime_major >= 8));
  assert_true(!latency->has_count || (latency->count == 4 && latency->value == 100.5));
  if (runtime_major >= 8)
    assert_true(get(shop, "queue")->value == -7 && get(shop, "queue")->kind == DS_COUNTER_UP_DOWN);
  assert_true(isnan(get(shop, "nan")->value) && get(shop, "high")->value == INFINITY);
  assert_true(get(shop, "low")->value == -INFINITY && get(shop, "tiny")->value == -1.25e-300);
  assert_string_equal(get(shop, "=sum(1,2)")->tags[0].value, ODD_TAG);
}

static void check_sharing(watch *first, const child *target) {
  watch second;
  begin(&second, target, (ds_counters_options){.counters = "Shop[temperature]"});
  await(&second, !second.op || find(&second, "temperature"));
  if (runtime_major >= 8) {
    assert_int_equal(ds_counters_count(second.counters), 1);
    assert_ok(end(&second));
    begin(&second, target, (ds_counters_options){.max_series = 5, .counters = "Shop"});
    await(&second, !second.op);
  }
  assert_status(end(&second), DS_ERROR_CONFLICT);
  assert_contains(last_error.message,
                  runtime_major >= 8 ? "1000 series and 10 histograms" : "to itself");
  turn(first);
  double served = get(first, "served")->value;
  await(first, get(first, "served")->value > served + 10);
}

TEST(meters_come_out_exactly_and_are_shared) {
  child *target = start_target("Meters", "", "comma");
  watch shop;
  begin(&shop, target, (ds_counters_options){.counters = "Shop,Odd,Passing,System.Runtime"});
  await(&shop, find(&shop, "served") && get(&shop, "served")->has_change &&
                   find(&shop, runtime_major >= 9 ? "dotnet.assembly.count" : "assembly-count"));
  assert_true(runtime_major < 9 || !find(&shop, "assembly-count"));
  assert_ok(end(&shop));

  begin(&shop, target, (ds_counters_options){.counters = "Shop,Odd,Passing"});
  await(&shop, find(&shop, "served") && get(&shop, "served")->has_change);
  ask(target, "measure");
  ask(target, "order");
  ask(target, "create");
  await(&shop, find(&shop, "level") && first_change(&shop, "sent") &&
                   first_change(&shop, "orders") && shop.quantiles[2].value == 96);
  check_shop(&shop);
  ask(target, "dispose");
  await(&shop, !find(&shop, "level"));
  check_sharing(&shop, target);
  assert_ok(end(&shop));
  assert_string_equal(ask(target, "listening"), "no");
}

/* A stop that meets it can deadlock the runtime. */
TEST(a_stop_waits_for_an_imminent_first_collection) {
  child *target = start_target("Meters", "", "");
  watch shop;
  begin(&shop, target,
        (ds_counters_options){.interval_ms = 600, .counters = "Shop", .duration_ms = 250});
  await(&shop, !shop.op);
  assert_true(shop.updates > 0);
  assert_ok(end(&shop));
  assert_string_equal(ask(target, "listening"), "no");
}

TEST(a_blocking_call_ends_when_its_callback_says) {
  ds_counters_options options = {sizeof options, 100, .on_update = stop_at_once};
  ds_client *client;
  assert_ok(ds_client_open_pid((uint32_t)start_target("Meters", "", "")->pid, NULL, &client,
                               &last_error));
  assert_ok(ds_counters_watch(client, &options, NULL, &last_error));
  options.on_update = abort_at_once;
  assert_status(ds_counters_watch(client, &options, NULL, &last_error), DS_ERROR_CANCELLED);
  ds_client_free(client);
}

TEST(event_counters_stand_in_for_a_runtime_without_its_meter) {
  const char *settings = jq(
      read_file(TARGETS_DIR "/Counters.runtimeconfig.json", NULL),
      ".runtimeOptions.configProperties[\"System.Diagnostics.Metrics.Meter.IsSupported\"] = false");
  write_file(scratch("no_meters.json"), settings, strlen(settings));
  child *target = spawn("exec %s exec --runtimeconfig %s " TARGETS_DIR "/Counters.dll",
                        runtime_host, scratch("no_meters.json"));
  read_line(target);
  watch runtime;
  begin(&runtime, target, (ds_counters_options){0});
  await(&runtime, find(&runtime, "working-set"));
  assert_ok(end(&runtime));
}

TEST(limits_exceptions_and_silence_are_told) {
  child *target = start_target("Meters", "", "");
  watch wide;
  begin(
      &wide, target,
      (ds_counters_options){.max_series = 20, .max_histograms = 3, .counters = "Wide,Shop,shopp"});
  await(&wide, wide.updates > 0);
  ask(target, "widen");
  await(&wide, strstr(wide.notices, "LIMIT: the limit of 20 time series") &&
                   strstr(wide.notices, "LIMIT: the limit of 3 histograms"));
  ask(target, "throw");
  await(&wide, strstr(wide.notices, "INCOMPLETE: ") && strstr(wide.notices, "no value"));
  await(&wide, strstr(wide.notices, "NOT_FOUND: nothing has come from shopp yet"));
  assert_ok(end(&wide));
}

TEST(a_host_with_a_decimal_comma_writes_the_same) {
  if (run("localedef -i de_DE -f ISO-8859-1 %s", scratch("de_DE")).exit_code != 0)
    skip_for_lack_of("the locales package");
  child *target = start_target("Meters", "", "");
  setenv("LOCPATH", scratch(""), 1);
  assert_non_null(setlocale(LC_ALL, "de_DE"));
  unsetenv("LOCPATH");
  assert_string_equal(text("%.1f", 0.5), "0,5");
  watch odd;
  begin(&odd, target, (ds_counters_options){.counters = "Odd"});
  await(&odd, find(&odd, "tiny"));
  ds__buffer page = {0};
  ds_output *output;
  ds_prometheus *gathered;
  assert_ok(ds_output_new(collect_bytes, &page, NULL, &output, &last_error));
  assert_ok(ds_prometheus_new(&gathered, &last_error));
  ds_prometheus_add_counters(gathered, odd.counters, NULL, 0);
  assert_ok(ds_prometheus_write(gathered, output, &last_error));
  setlocale(LC_ALL, "C");
  assert_contains(ds__buffer_text(&page), "tiny{meter=\"Odd\"} -1.25e-300\n");
  assert_contains(ds__buffer_text(&page), "pid=\"mine\"} 0.1\n");
  ds_prometheus_free(gathered);
  ds_output_free(output);
  ds__buffer_free(&page);
  assert_ok(end(&odd));
}

static ds_status watch_once(void *user) {
  ds_counters_options options = {sizeof options, 60000, .counters = "Shop[temperature]",
                                 .duration_ms = 1, .on_update = stop_at_once};
  ds_client *client;
  ds_status status = ds_client_open_pid((uint32_t)((child *)user)->pid, NULL, &client, &last_error);
  if (status == DS_OK)
    status = ds_counters_watch(client, &options, NULL, &last_error);
  ds_client_free(client);
  return status;
}

TEST(any_allocation_may_fail) {
  fail_each_allocation(watch_once, start_target("Meters", "", ""));
}

int main(void) {
  struct CMUnitTest everywhere[] = {cmocka_unit_test(event_counters_come_out_exactly)};
  struct CMUnitTest with_meters[] = {cmocka_unit_test(meters_come_out_exactly_and_are_shared)};
  struct CMUnitTest once[] = {
      cmocka_unit_test(a_stop_waits_for_an_imminent_first_collection),
      cmocka_unit_test(a_blocking_call_ends_when_its_callback_says),
      cmocka_unit_test(event_counters_stand_in_for_a_runtime_without_its_meter),
      cmocka_unit_test(limits_exceptions_and_silence_are_told),
      cmocka_unit_test(a_host_with_a_decimal_comma_writes_the_same),
      cmocka_unit_test(any_allocation_may_fail)};
  return run_on_runtimes(everywhere, OLDEST, NEWEST) + run_on_runtimes(with_meters, 6, NEWEST) +
         run_on_runtimes(once, NEWEST, NEWEST);
}
