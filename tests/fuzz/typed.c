/* Whatever a person may type: providers, profiles, durations, numbers and GUIDs. */
#include "tests/fuzz/fuzz.h"

#include "protocol/base/number.h"
#include "protocol/base/unicode.h"
#include "protocol/ipc/providers.h"
#include "protocol/ipc/requests.h"

#include <string.h>

static void check_providers(const char *text) {
  ds_providers *set;
  ds_error error;
  REQUIRE(ds_providers_new(&set, NULL) == DS_OK);
  ds_providers_add_profiles(set, text, &error);
  ds_providers_add_clr_events(set, "gc", text, &error);
  if (ds_providers_parse(set, text, &error) == DS_OK) {
    REQUIRE(set->count > 0);
    ds__ipc_request request = {0};
    ds__ipc_collect(&request, DS__IPC_COLLECT6, &(ds__ipc_tracing){set, 1});
    REQUIRE(ds__ipc_end(&request, NULL) != DS_OK || request.bytes.size <= DS__IPC_MAX_FRAME);
    ds__buffer_free(&request.bytes);
  } else {
    uint32_t code;
    for (size_t at = 0, length; error.message[at]; at += length) {
      length = ds__utf8_decode(error.message + at, strlen(error.message + at), &code);
      REQUIRE(length > 0 && !ds__is_control(code));
    }
  }
  ds_providers_free(set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ds__span span = {(const char *)data, size};
  char *text = ds__span_copy(span);
  REQUIRE(text);
  check_providers(text);
  uint64_t milliseconds;
  ds_duration_parse(text, &milliseconds, NULL);
  uint8_t guid[DS__GUID_SIZE];
  ds__guid_parse(span, guid);
  double value;
  double again;
  char digits[DS__NUMBER_SIZE];
  if (ds__parse_double(span, &value))
    REQUIRE(ds__parse_double((ds__span){digits, ds__format_double(value, digits)}, &again) &&
            again == value);
  free(text);
  return 0;
}
