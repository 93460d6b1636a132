/* The decoder's calls: gathers bytes into whole blocks, and says what went wrong where. */
#include "protocol/nettrace/decoder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  LEAST_ROOM = 16 * 1024
};

/* The events before the damage are good, so they go out first. */
static ds_status damaged(ds_decoder *decoder, uint64_t offset, const char *what) {
  decoder->info.complete = false;
  ds_status status = ds__order_release(decoder, INT64_MAX);
  if (status != DS_OK)
    return status;
  return ds__fail(&decoder->failure, DS_ERROR_DAMAGED,
                  "the trace is damaged at byte %" PRIu64 ": %s; the %" PRIu64
                  " events before that are sound",
                  offset, what, decoder->info.events);
}

/* Reads a block of which `size` bytes have come: all of it, unless the stream has ended. */
static ds_status take_block(ds_decoder *decoder, const ds__frame *frame, const uint8_t *content,
                            size_t size) {
  ds__cursor cursor = ds__cursor_over(content, size);
  bool is_events = frame->type == DS__BLOCK_EVENTS;
  size_t accepted = 0;
  ds_status status = is_events ? ds__scan_events(decoder, cursor, &accepted)
                               : ds__read_block(decoder, frame, &cursor);
  if (decoder->on_block && (is_events ? accepted > 0 : status == DS_OK))
    decoder->on_block(decoder->options.user, frame, content, is_events ? accepted : size);
  if (status != DS_ERROR_DAMAGED)
    return status;
  if (size < frame->content_size)
    return DS_OK;
  return damaged(decoder, decoder->offset + frame->size + accepted,
                 is_events ? "an event overruns its block or refers to something undefined"
                           : "a block of definitions cannot be read");
}

static ds_status read_frame(ds_decoder *decoder, const uint8_t *data, size_t size,
                            ds__frame *frame) {
  if (decoder->info.complete)
    return damaged(decoder, decoder->offset, "more follows the end mark");
  ds_status status = ds__frame_read(data, size, decoder->offset, decoder->info.format_version,
                                    frame, &decoder->failure);
  if (status == DS_ERROR_DAMAGED)
    return damaged(decoder, decoder->offset, "no block of at most 16 MiB starts there");
  return status;
}

/* Reads the whole blocks at the front of `input`. */
static ds_status take_blocks(ds_decoder *decoder, ds__cursor *input) {
  decoder->wanted = 0;
  while (input->left > 0) {
    ds__frame frame;
    ds_status status = read_frame(decoder, input->at, input->left, &frame);
    if (status != DS_OK)
      return status == DS_ERROR_TRUNCATED ? DS_OK : status;
    size_t size = frame.size + frame.content_size;
    if (size > input->left) {
      decoder->wanted = size;
      break;
    }
    status = take_block(decoder, &frame, ds__take(input, size) + frame.size, frame.content_size);
    if (status != DS_OK)
      return status;
    decoder->offset += size;
  }
  return DS_OK;
}

/* How many more bytes are worth waiting for. */
static size_t missing(const ds_decoder *decoder) {
  return decoder->wanted != 0 ? decoder->wanted - decoder->pending : DS__MAX_FRAME_SIZE;
}

/* Makes sure that `size` more bytes fit behind the pending ones, and returns where. */
static uint8_t *make_room(ds_decoder *decoder, size_t size) {
  ds__chunk *old = decoder->chunk;
  size_t total = decoder->pending + size;
  /* Going back to the front as soon as that is cheap keeps the bytes in the processor's cache. */
  bool reuse = old && old->users == 1 && total <= old->capacity;
  if (old && decoder->start + total <= old->capacity &&
      !(reuse && decoder->pending <= DS__MAX_FRAME_SIZE))
    return old->bytes + decoder->start + decoder->pending;
  ds__chunk *chunk = reuse ? old : ds__chunk_take(&decoder->chunks, total);
  if (!chunk)
    return NULL;
  if (old)
    memmove(chunk->bytes, old->bytes + decoder->start, decoder->pending);
  if (chunk != old)
    ds__chunk_drop(&decoder->chunks, old);
  decoder->chunk = chunk;
  decoder->start = 0;
  return chunk->bytes + decoder->pending;
}

static ds_status take_pending(ds_decoder *decoder, size_t added) {
  decoder->pending += added;
  if (decoder->pending < decoder->wanted)
    return DS_OK;
  ds__cursor input = ds__cursor_over(decoder->chunk->bytes + decoder->start, decoder->pending);
  ds_status status = take_blocks(decoder, &input);
  decoder->start += decoder->pending - input.left;
  decoder->pending = input.left;
  return status;
}

static ds_status take_input(ds_decoder *decoder, ds__cursor input) {
  ds_status status = DS_OK;
  while (input.left > 0 && status == DS_OK) {
    /* If no event outlives this call, whole blocks can be read where they are. */
    if (decoder->pending == 0 && !ds__holds_events(decoder))
      status = take_blocks(decoder, &input);
    if (status != DS_OK || input.left == 0)
      break;
    size_t size = missing(decoder) < input.left ? missing(decoder) : input.left;
    uint8_t *room = make_room(decoder, missing(decoder));
    if (!room)
      return ds__no_memory(&decoder->failure);
    memcpy(room, input.at, size);
    ds__take(&input, size);
    status = take_pending(decoder, size);
  }
  return status;
}

static ds_status take_end(ds_decoder *decoder) {
  if (decoder->info.complete)
    return DS_OK;
  ds_status status = DS_OK;
  if (decoder->wanted != 0) {
    ds__frame frame;
    const uint8_t *rest = decoder->chunk->bytes + decoder->start;
    status = read_frame(decoder, rest, decoder->pending, &frame);
    if (status == DS_OK && frame.type == DS__BLOCK_EVENTS)
      status = take_block(decoder, &frame, rest + frame.size, decoder->pending - frame.size);
  }
  status = status == DS_OK ? ds__order_release(decoder, INT64_MAX) : status;
  if (status != DS_OK)
    return status;
  if (decoder->info.bytes == 0)
    return ds__fail(&decoder->failure, DS_ERROR_TRUNCATED, "the trace is empty: it ends at byte 0");
  return ds__fail(&decoder->failure, DS_ERROR_TRUNCATED,
                  "the trace is cut short at byte %" PRIu64 ", after %" PRIu64
                  " events: its process or its recording ended abruptly",
                  decoder->info.bytes, decoder->info.events);
}

static ds_status enter(ds_decoder *decoder, ds_error *error) {
  if (!decoder)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the decoder is NULL");
  if (decoder->busy)
    return ds__fail(error, DS_ERROR_STATE, "a decoder cannot be driven from its own callback");
  if (decoder->failure.status != DS_OK)
    return ds__error_copy(error, &decoder->failure);
  decoder->busy = true;
  return DS_OK;
}

static ds_status leave(ds_decoder *decoder, ds_status status, ds_error *error) {
  decoder->busy = false;
  return status == DS_OK ? DS_OK : ds__error_copy(error, &decoder->failure);
}

ds_status ds_decoder_feed(ds_decoder *decoder, const void *data, size_t size, ds_error *error) {
  if (!data && size != 0)
    return ds__fail(error, DS_ERROR_ARGUMENT, "the data is NULL");
  ds_status status = enter(decoder, error);
  if (status != DS_OK)
    return status;
  decoder->info.bytes += size;
  return leave(decoder, take_input(decoder, ds__cursor_over(data, size)), error);
}

/* Asking for the rest of a block and the next frame leaves little to move between chunks. */
ds_status ds__decoder_room(ds_decoder *decoder, uint8_t **room, size_t *capacity, ds_error *error) {
  size_t size = missing(decoder) + DS__MAX_FRAME_SIZE;
  *capacity = size > LEAST_ROOM ? size : LEAST_ROOM;
  *room = make_room(decoder, *capacity);
  return *room ? DS_OK : ds__no_memory(error);
}

ds_status ds__decoder_commit(ds_decoder *decoder, size_t size, ds_error *error) {
  ds_status status = enter(decoder, error);
  if (status != DS_OK)
    return status;
  decoder->info.bytes += size;
  return leave(decoder, take_pending(decoder, size), error);
}

ds_status ds_decoder_flush(ds_decoder *decoder, ds_error *error) {
  ds_status status = enter(decoder, error);
  return status == DS_OK ? leave(decoder, ds__order_release(decoder, INT64_MAX), error) : status;
}

ds_status ds_decoder_finish(ds_decoder *decoder, ds_error *error) {
  ds_status status = enter(decoder, error);
  return status == DS_OK ? leave(decoder, take_end(decoder), error) : status;
}

ds_status ds_decoder_new(const ds_decoder_options *options, ds_decoder **decoder, ds_error *error) {
  if (!decoder)
    return ds__fail(error, DS_ERROR_ARGUMENT, "there is no place for the decoder");
  *decoder = NULL;
  ds_decoder_options full;
  ds_status status = ds__options_read(&full, sizeof full, options, error);
  if (status != DS_OK)
    return status;
  *decoder = calloc(1, sizeof **decoder);
  if (!*decoder)
    return ds__no_memory(error);
  (*decoder)->options = full;
  (*decoder)->info.size = sizeof(ds_trace_info);
  return DS_OK;
}

const ds_trace_info *ds_decoder_info(const ds_decoder *decoder) {
  return &decoder->info;
}

void ds_decoder_free(ds_decoder *decoder) {
  if (!decoder)
    return;
  ds__order_free(decoder);
  ds__chunk_drop(&decoder->chunks, decoder->chunk);
  ds__chunks_free(&decoder->chunks);
  ds__kinds_free(&decoder->kinds);
  ds__table_free(&decoder->kinds_by_id);
  ds__table_free(&decoder->stacks);
  ds__table_free(&decoder->labels);
  ds__threads_free(&decoder->threads);
  ds__values_free(&decoder->values);
  free(decoder);
}
