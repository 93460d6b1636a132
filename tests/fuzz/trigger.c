/* The conditions of triggers, and sizes, as a person may type them. */
#include "tests/fuzz/fuzz.h"

#include "lib/live/trigger.h"

#include <dsclient/base.h>

static void check_trigger(ds_trigger source) {
  ds__trigger trigger;
  if (ds__trigger_parse(&trigger, &source, NULL) == DS_OK) {
    REQUIRE(trigger.provider[0] != '\0' && trigger.name[0] != '\0');
    REQUIRE(source.kind != DS_TRIGGER_SLOW || trigger.time_ms > 0);
    ds_providers *set;
    ds__buffer counters = {0};
    REQUIRE(ds_providers_new(&set, NULL) == DS_OK);
    ds__trigger_request(&trigger, set, &counters, NULL);
    ds_providers_free(set);
    ds__buffer_free(&counters);
  }
  ds__trigger_free(&trigger);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = ds__span_copy((ds__span){(const char *)data, size});
  REQUIRE(text);
  for (ds_trigger_kind kind = DS_TRIGGER_COUNTER; kind <= DS_TRIGGER_SLOW; kind++)
    check_trigger((ds_trigger){kind, text});
  uint64_t bytes;
  REQUIRE(ds_size_parse(text, &bytes, NULL) != DS_OK || bytes > 0);
  free(text);
  return 0;
}
