/* Reading a trace from a file, and copying the sound part of one. */
#include "lib/file/input.h"
#include "protocol/nettrace/decoder.h"

static ds_status pump(ds__input *input, ds_decoder *decoder, ds_error *error) {
  ds_status input_status;
  ds_status status;
  size_t size;
  do {
    uint8_t *room;
    size_t capacity;
    status = ds__decoder_room(decoder, &room, &capacity, error);
    if (status != DS_OK)
      return status;
    input_status = ds__input_read(input, room, capacity, &size, error);
    status = size != 0 ? ds__decoder_commit(decoder, size, NULL) : ds_decoder_finish(decoder, NULL);
  } while (status == DS_OK && size != 0);

  if (decoder->stopped)
    return DS_OK;
  /* A fault of the input is why the trace seems cut, and makes a whole one doubtful. */
  if (input_status != DS_OK && (status == DS_OK || status == DS_ERROR_TRUNCATED)) {
    decoder->info.complete = false;
    return input_status;
  }
  if (status != DS_OK)
    ds__error_set(error, status, "%.600s: %s", ds__input_name(input), decoder->failure.message);
  return status;
}

static ds_status read_path(const char *path, const ds_decoder_options *options,
                           ds__block_cb on_block, ds_trace_info *info, ds_error *error) {
  static const ds_trace_info nothing;
  ds_decoder *decoder;
  ds__input *input = NULL;
  ds_status status = ds_decoder_new(options, &decoder, error);
  if (status == DS_OK)
    status = ds__input_open(path, &input, error);
  if (status == DS_OK) {
    decoder->on_block = on_block;
    status = pump(input, decoder, error);
  }
  ds__result_write(info, decoder ? &decoder->info : &nothing, sizeof nothing);
  ds__input_close(input);
  ds_decoder_free(decoder);
  return status;
}

ds_status ds_trace_read(const char *path, const ds_decoder_options *options, ds_trace_info *info,
                        ds_error *error) {
  return read_path(path, options, NULL, info, error);
}

typedef struct repair {
  ds_output *output;
  ds__buffer frame;
  uint64_t offset;
  uint32_t version;
} repair;

static void write_frame(repair *self, ds__block_type type, size_t size) {
  self->frame.size = 0;
  ds__put_frame(&self->frame, &self->offset, self->version, type, size);
  ds_output_write(self->output, self->frame.data, self->frame.size);
}

static void copy_block(void *user, const ds__frame *frame, const uint8_t *content, size_t size) {
  repair *self = user;
  self->version = frame->version;
  if (frame->type == DS__BLOCK_END)
    return;
  write_frame(self, frame->type, size);
  ds_output_write(self->output, content, size);
}

ds_status ds_trace_repair(const char *path, ds_output *output, ds_trace_info *info,
                          ds_error *error) {
  if (!output)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the output is NULL");
  repair self = {.output = output};
  ds_decoder_options options = {.size = sizeof options, .user = &self};
  ds_error failure;
  ds_status status = read_path(path, &options, copy_block, info, &failure);
  bool has_header = self.offset != 0;
  if (has_header && (status == DS_ERROR_TRUNCATED || status == DS_ERROR_DAMAGED))
    status = DS_OK;
  if (status == DS_OK)
    write_frame(&self, DS__BLOCK_END, 0);
  if (self.frame.failed)
    status = ds__no_memory(&failure);
  ds__buffer_free(&self.frame);
  return status == DS_OK ? ds_output_flush(output, error) : ds__error_copy(error, &failure);
}
