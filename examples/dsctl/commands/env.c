#include "dsctl.h"

enum {
  LIST,
  GET,
  SET,
  UNSET
};

static const char *name;
static const char *value;

static void show(const char *key, const char *text) {
  if (json)
    ds_json_string(out, key, text);
  else if (name)
    print("%s\n", safe(text));
  else
    print("%s=%s\n", safe(key), safe(text));
}

static int list(ds_client *client) {
  ds_environment *environment;
  ds_error error;
  if (ds_get_environment(client, &environment, NULL, &error) != DS_OK)
    return failed(&error);
  if (name && !ds_environment_find(environment, name)) {
    ds_environment_free(environment);
    note("%s is not set", name);
    return EXIT_FAILED;
  }
  if (json)
    ds_json_begin_object(out, NULL);
  if (name)
    show(name, ds_environment_find(environment, name));
  for (size_t i = 0; !name && i < ds_environment_count(environment); i++)
    show(ds_environment_name(environment, i), ds_environment_value(environment, i));
  if (json)
    ds_json_end_object(out);
  ds_environment_free(environment);
  return EXIT_DONE;
}

static int change(ds_client *client) {
  ds_error error;
  return ds_set_variable(client, name, value, NULL, &error) == DS_OK ? EXIT_DONE : failed(&error);
}

static int run(char **operands, int count) {
  static const int operand_counts[] = {[LIST] = 1, [GET] = 2, [SET] = 3, [UNSET] = 2};
  if (count == 0)
    return with_target(list);
  int verb = find_choice("list|get|set|unset", operands[0]);
  name = count > 1 ? operands[1] : NULL;
  value = count > 2 ? operands[2] : NULL;
  char *equals = verb == SET && count == 2 ? strchr(operands[1], '=') : NULL;
  if (equals) {
    *equals = '\0';
    value = equals + 1;
  } else if (verb < 0 || count != operand_counts[verb]) {
    return usage_error("write env list, env get NAME, env set NAME=VALUE or env unset NAME");
  }
  return with_target(verb == SET || verb == UNSET ? change : list);
}

const command env_command = {
    .name = "env",
    .operands = "[list | get NAME | set NAME=VALUE | unset NAME]",
    .summary = "Show or change a process's environment",
    .details =
        "A change is seen by managed code and by its children, not by native code. Showing needs\n"
        ".NET 5, and changing .NET 6.\n\n"
        "  dsctl env -p 1234 --json\n"
        "  dsctl env set -p 1234 LOG_LEVEL=debug\n",
    .flags = {target_flags, json_flags},
    .max_operands = 3,
    .run = run};
