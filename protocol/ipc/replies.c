#include "protocol/ipc/replies.h"

#include "protocol/base/guid.h"

#include <stdlib.h>
#include <string.h>

typedef struct info_block {
  ds_info info;
  char cookie[DS__GUID_TEXT_SIZE];
  char text[];
} info_block;

typedef struct variable {
  size_t name;
  size_t value;
} variable;

struct ds_environment {
  ds__buffer text;
  size_t count;
  variable variables[];
};

static ds_status cut_off(ds_error *error, const char *what) {
  return ds__fail(error, DS_ERROR_PROTOCOL, "the %s in the target's answer is cut off", what);
}

ds_status ds__ipc_read_info(ds__ipc_command version, ds__cursor payload, ds_info **info,
                            ds_error *error) {
  /* Later layouts only add fields, so their number does not matter. */
  if (version == DS__IPC_INFO3)
    ds__take_u32(&payload);
  uint64_t pid = ds__take_u64(&payload);
  const uint8_t *cookie = ds__take(&payload, DS__GUID_SIZE);
  size_t count = version == DS__IPC_INFO3 ? 6 : version == DS__IPC_INFO2 ? 5 : 3;
  size_t starts[6];
  ds__buffer text = {0};
  for (size_t i = 0; i < count; i++)
    starts[i] = ds__ipc_take_string(&payload, &text);

  info_block *block = payload.failed || text.failed ? NULL : calloc(1, sizeof *block + text.size);
  *info = (ds_info *)block;
  if (block) {
    ds_info *out = &block->info;
    const char **fields[] = {&out->command_line,    &out->os, &out->arch, &out->entry_assembly,
                             &out->runtime_version, &out->rid};
    memcpy(block->text, text.data, text.size);
    for (size_t i = 0; i < count; i++)
      *fields[i] = block->text + starts[i];
    ds__guid_format(cookie, block->cookie);
    out->cookie = block->cookie;
    out->pid = pid;
  }
  ds__buffer_free(&text);
  return block ? DS_OK : payload.failed ? cut_off(error, "process info") : ds__no_memory(error);
}

void ds_info_free(ds_info *info) {
  free(info);
}

/* The search starts at the second character because Windows has names such as "=C:". */
static variable split_entry(ds__buffer *text, size_t start) {
  char *entry = (char *)text->data + start;
  char *equals = entry[0] != '\0' ? strchr(entry + 1, '=') : NULL;
  if (!equals)
    return (variable){start, text->size - 1};
  *equals = '\0';
  return (variable){start, start + (size_t)(equals - entry) + 1};
}

ds_status ds__ipc_read_environment(ds__cursor block, ds_environment **environment,
                                   ds_error *error) {
  *environment = NULL;
  size_t count = ds__take_u32(&block);
  if (block.failed || count > block.left / 4)
    return cut_off(error, "environment");
  ds_environment *made = calloc(1, sizeof *made + count * sizeof(variable));
  if (!made)
    return ds__no_memory(error);
  for (; made->count < count; made->count++) {
    size_t start = ds__ipc_take_string(&block, &made->text);
    if (block.failed || made->text.failed) {
      ds_environment_free(made);
      return block.failed ? cut_off(error, "environment") : ds__no_memory(error);
    }
    made->variables[made->count] = split_entry(&made->text, start);
  }
  *environment = made;
  return DS_OK;
}

size_t ds_environment_count(const ds_environment *environment) {
  return environment->count;
}

static const char *text_at(const ds_environment *environment, size_t offset) {
  return (const char *)environment->text.data + offset;
}

const char *ds_environment_name(const ds_environment *environment, size_t index) {
  return index < environment->count ? text_at(environment, environment->variables[index].name)
                                    : NULL;
}

const char *ds_environment_value(const ds_environment *environment, size_t index) {
  return index < environment->count ? text_at(environment, environment->variables[index].value)
                                    : NULL;
}

const char *ds_environment_find(const ds_environment *environment, const char *name) {
  for (size_t i = 0; i < environment->count; i++)
    if (strcmp(text_at(environment, environment->variables[i].name), name) == 0)
      return text_at(environment, environment->variables[i].value);
  return NULL;
}

void ds_environment_free(ds_environment *environment) {
  if (environment)
    ds__buffer_free(&environment->text);
  free(environment);
}
