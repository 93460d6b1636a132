/* Snapshots from files of either kind, and to a file. */
#include "lib/analysis/heap_walk.h"
#include "lib/export/gcdump.h"
#include "lib/file/input.h"

#include <string.h>

#define MAX_FILE_SIZE (UINT64_C(16) << 30)

enum {
  READ_SIZE = 256 * 1024
};

ds_status ds__heap_begin(const ds_heap_options *options, ds_heap **result,
                         ds_heap_options *settings, ds_output **output, ds_error *error) {
  *output = NULL;
  if (result)
    *result = NULL;
  if (ds__options_read(settings, sizeof *settings, options, error) != DS_OK)
    return DS_ERROR_ARGUMENT;
  if (!result && !settings->path)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a snapshot needs a path or a place for the heap");
  if (settings->path && settings->counts_only)
    return ds__fail(error, DS_ERROR_ARGUMENT, "a snapshot of counts only cannot have a path");
  return settings->path ? ds_output_open(settings->path, NULL, output, error) : DS_OK;
}

ds_status ds__heap_deliver(ds_heap *heap, ds__gcdump_file *file, ds_heap **result,
                           ds_error *error) {
  ds_status status = file->output ? ds__gcdump_end(file, heap, error) : DS_OK;
  if (status == DS_OK && file->output)
    status = ds_output_commit(file->output, error);
  bool wanted = status == DS_OK && result;
  if (status == DS_OK && heap->gaps.status != DS_OK)
    status = ds__error_copy(error, &heap->gaps);
  if (wanted)
    *result = heap;
  else
    ds_heap_free(heap);
  return status;
}

/* Appends to `bytes` until it has at least `wanted` of them, or the input ends. */
static ds_status read_up_to(ds__input *input, ds__buffer *bytes, uint64_t wanted, ds_error *error) {
  ds_status status = DS_OK;
  for (size_t got = 1; status == DS_OK && got != 0 && bytes->size < wanted; bytes->size += got) {
    uint8_t *room = ds__buffer_reserve(bytes, READ_SIZE);
    if (!room)
      return ds__no_memory(error);
    status = ds__input_read(input, room, READ_SIZE, &got, error);
  }
  return status;
}

static bool starts_with(const ds__buffer *bytes, const char *start, size_t size) {
  return bytes->size >= size && memcmp(bytes->data, start, size) == 0;
}

static ds_status decode_all(ds__input *input, ds__buffer *bytes, ds_decoder *decoder,
                            ds_error *error) {
  ds_status status = DS_OK;
  while (status == DS_OK && bytes->size != 0) {
    status = ds_decoder_feed(decoder, bytes->data, bytes->size, error);
    bytes->size = 0;
    if (status == DS_OK)
      status = read_up_to(input, bytes, 1, error);
  }
  return status == DS_OK ? ds_decoder_finish(decoder, error) : status;
}

static ds_status read_trace(ds__input *input, ds__buffer *bytes, bool counts_only, ds_heap **heap,
                            ds_error *error) {
  ds__heap_walk walk;
  ds_decoder *decoder = NULL;
  ds_decoder_options options = {
      .size = sizeof options, .on_event = ds__heap_walk_add, .user = &walk};
  ds_status status = ds__heap_walk_init(&walk, counts_only, error);
  if (status == DS_OK)
    status = ds_decoder_new(&options, &decoder, error);
  if (status == DS_OK)
    status = decode_all(input, bytes, decoder, error);
  if (decoder)
    status = ds__heap_walk_finish(&walk, status, ds_decoder_info(decoder)->lost, heap, error);
  ds_decoder_free(decoder);
  ds__heap_walk_free(&walk);
  return status;
}

/* Nodes are found by offset, so the whole file is held in memory. */
static ds_status read_gcdump(ds__input *input, ds__buffer *bytes, bool counts_only, ds_heap **heap,
                             ds_error *error) {
  ds_status status = DS_OK;
  bool signed_right = starts_with(bytes, DS__GCDUMP_SIGNATURE, DS__GCDUMP_SIGNATURE_SIZE);
  uint64_t size = signed_right ? ds__input_size(input) : 0;
  if (signed_right && size < MAX_FILE_SIZE) {
    status = read_up_to(input, bytes, MAX_FILE_SIZE, error);
    size = bytes->size;
  }
  if (size >= MAX_FILE_SIZE)
    return ds__fail(error, DS_ERROR_LIMIT, "a .gcdump may have at most 16 GiB");
  return status == DS_OK ? ds__gcdump_parse(bytes->data, bytes->size, counts_only, heap, error)
                         : status;
}

static ds_status read_either(ds__input *input, bool counts_only, ds_heap **heap, ds_error *error) {
  static const char trace_magic[] = "Nettrace";
  ds__buffer bytes = {0};
  ds_status status = read_up_to(input, &bytes, DS__GCDUMP_SIGNATURE_SIZE, error);
  if (status == DS_OK && starts_with(&bytes, trace_magic, sizeof trace_magic - 1))
    status = read_trace(input, &bytes, counts_only, heap, error);
  else if (status == DS_OK)
    status = read_gcdump(input, &bytes, counts_only, heap, error);
  ds__buffer_free(&bytes);
  return status;
}

ds_status ds_heap_read(const char *path, const ds_heap_options *options, ds_heap **heap,
                       ds_error *error) {
  ds_heap_options settings;
  ds_output *output;
  ds__input *input = NULL;
  ds_heap *read = NULL;
  ds_status status = ds__heap_begin(options, heap, &settings, &output, error);
  if (status == DS_OK && path && settings.path && ds_same_file(path, settings.path))
    status = ds__fail(error, DS_ERROR_ARGUMENT, "%.600s is both the input and the output", path);
  if (status == DS_OK)
    status = ds__input_open(path, &input, error);
  if (status == DS_OK) {
    status = read_either(input, settings.counts_only, &read, error);
    if (read)
      status = ds__heap_deliver(read, &(ds__gcdump_file){output}, heap, error);
    /* Failures of input and output name their file already. */
    if (status != DS_OK && status != DS_ERROR_IO && error)
      ds__error_set(error, status, "%.300s: %s", ds__input_name(input), error->message);
  }
  ds__input_close(input);
  ds_output_free(output);
  return status;
}
