/* Any trace can be profiled, grouped and written, and a profile's parts add up to its whole. */
#include "tests/fuzz/fuzz.h"

#include <dsclient/groups.h>
#include <dsclient/profile.h>

typedef struct analyses {
  ds_profile *profile;
  ds_groups *groups[DS_GROUP_LOADS];
  ds_names *names;
} analyses;

static ds_flow on_event(void *user, const ds_event *event) {
  analyses *self = user;
  ds_frames frames;
  for (int i = 0; i < DS_GROUP_LOADS; i++)
    REQUIRE(ds_groups_add(self->groups[i], event) == DS_CONTINUE);
  REQUIRE(ds_names_add(self->names, event) == DS_CONTINUE);
  REQUIRE(ds_names_resolve(self->names, event->stack, &frames, NULL) == DS_OK);
  REQUIRE(frames.depth == event->stack->depth);
  return ds_profile_add(self->profile, event);
}

static void check_profile(ds_profile *profile, ds_output *output) {
  const ds_method_time *method;
  uint64_t time = 0;
  for (size_t i = 0; (method = ds_profile_method_at(profile, DS_BY_EXCLUSIVE, i)); i++)
    time += method->exclusive;
  /* Absurd times may wrap, which hides a method whose total comes to 0. */
  REQUIRE(time == ds_profile_time(profile) || (time | ds_profile_time(profile)) >> 48 != 0);
  for (int format = 0; format <= DS_PROFILE_FLAMEGRAPH; format++)
    REQUIRE(ds_profile_write(profile, (ds_profile_format)format, output, NULL) == DS_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  analyses self;
  ds_decoder *decoder;
  ds_output *output;
  ds_decoder_options options = {sizeof options, on_event, &self};
  REQUIRE(ds_profile_new((ds_profile_view)(size % 2), &self.profile, NULL) == DS_OK);
  for (int i = 0; i < DS_GROUP_LOADS; i++)
    REQUIRE(ds_groups_new((ds_group_topic)(i + 1), &self.groups[i], NULL) == DS_OK);
  REQUIRE(ds_names_new(&self.names, NULL) == DS_OK);
  REQUIRE(ds_output_new(discard, NULL, NULL, &output, NULL) == DS_OK);
  REQUIRE(ds_decoder_new(&options, &decoder, NULL) == DS_OK);
  ds_decoder_feed(decoder, data, size, NULL);
  ds_decoder_finish(decoder, NULL);
  ds_decoder_free(decoder);

  if (ds_profile_finish(self.profile, NULL) == DS_OK)
    check_profile(self.profile, output);
  for (int i = 0; i < DS_GROUP_LOADS; i++) {
    REQUIRE(ds_groups_finish(self.groups[i], NULL) == DS_OK);
    for (size_t row = 0; row < ds_groups_count(self.groups[i]); row++)
      ds_output_frames(output, &ds_groups_at(self.groups[i], row)->stack);
    ds_groups_free(self.groups[i]);
  }
  ds_profile_free(self.profile);
  ds_names_free(self.names);
  ds_output_free(output);
  return 0;
}
