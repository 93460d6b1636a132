#include "lib/client/client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

ds_status ds__client_new(const ds__transport *transport, const char *address,
                         const ds_client_options *options, ds_client **client, ds_error *error) {
  *client = NULL;
  ds_client_options settings;
  if (ds__options_read(&settings, sizeof settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  ds_client *made = calloc(1, sizeof *made);
  char *copy = ds__copy_text(address);
  ds_loop *loop = settings.loop;
  ds_status status = !made || !copy ? ds__no_memory(error)
                     : loop         ? DS_OK
                                    : ds_loop_new(&loop, error);
  if (status != DS_OK) {
    free(made);
    free(copy);
    return status;
  }
  *made = (ds_client){.loop = ds__loop_ref(loop),
                      .owns_loop = !settings.loop,
                      .references = 1,
                      .timeout_ms = settings.timeout_ms,
                      .transport = transport,
                      .process.address = copy};
  *client = made;
  return DS_OK;
}

ds_client *ds__client_ref(ds_client *client) {
  client->references++;
  return client;
}

void ds__client_unref(ds_client *client) {
  if (--client->references > 0)
    return;
  client->transport->release(client);
  ds__loop_unref(client->loop);
  ds__buffer_free(&client->described.text);
  free(client->process.address);
  free(client);
}

void ds_client_free(ds_client *client) {
  if (!client)
    return;
  if (client->owns_loop)
    ds_loop_free(client->loop);
  else
    ds__loop_cancel_owned(client->loop, client);
  ds__client_unref(client);
}

uint32_t ds_client_pid(const ds_client *client) {
  return client->process.pid;
}

ds_status ds_client_process(ds_client *client, const ds_process **process, ds_error *error) {
  *process = NULL;
  ds__os_process target = client->process;
  if (target.pid == 0 || ds__process_ended(&target))
    return ds__fail(error, DS_ERROR_NO_PROCESS, "%s %s", ds__client_describe(client).text,
                    target.pid == 0 ? "has no pid that is known here" : "has ended");
  if (target.inner_pid == 0)
    target.inner_pid = ds__os_inner_pid(target.pid);
  ds__buffer_clear(&client->described.text);
  if (!ds__describe_process(&target, &client->described))
    return ds__no_memory(error);
  *process = &client->described.process;
  return DS_OK;
}

const char *ds_client_address(const ds_client *client) {
  return client->process.address;
}

ds_loop *ds_client_loop(const ds_client *client) {
  return client->loop;
}

void ds__client_learn_peer(ds_client *client, uint32_t pid) {
  ds__os_process *process = &client->process;
  if (pid != process->pid)
    process->pid = pid != 0 && ds__os_start_time(pid, &process->start_time) == 0 ? pid : 0;
}

uint32_t ds__client_local_pid(const ds_client *client) {
  return client->process.is_router ? 0 : client->process.pid;
}

bool ds__process_ended(const ds__os_process *process) {
  if (process->pid == 0)
    return false;
  uint64_t start_time;
  int result = ds__os_start_time(process->pid, &start_time);
  return result == UV_ESRCH || (result == 0 && start_time != process->start_time);
}

bool ds__client_target_gone(const ds_client *client) {
  return ds__process_ended(&client->process);
}

ds__target_name ds__client_describe(const ds_client *client) {
  ds__target_name name;
  if (client->process.pid != 0)
    snprintf(name.text, sizeof name.text, "process %" PRIu32, client->process.pid);
  else
    snprintf(name.text, sizeof name.text, "the runtime at %s", client->process.address);
  return name;
}
