#include "dsctl.h"

static int run(char **operands, int count) {
  (void)operands;
  (void)count;
  if (json)
    ds_json_begin_array(out, NULL);
  const ds_provider_profile *profile;
  for (size_t i = 0; (profile = ds_provider_profile_at(i)); i++)
    if (json) {
      ds_json_begin_object(out, NULL);
      ds_json_string(out, "name", profile->name);
      ds_json_string(out, "description", profile->description);
      ds_json_string(out, "providers", profile->providers);
      ds_json_end_object(out);
    } else {
      print_entry(profile->name, 30, profile->description);
    }
  if (json)
    ds_json_end_array(out);
  return EXIT_DONE;
}

const command trace_list_profiles_command = {
    .name = "trace list-profiles",
    .summary = "List the named sets of providers that --profile takes",
    .details = "With --json it also gives the providers of each.\n",
    .flags = {json_flags},
    .run = run};
