/* Counts the events of a trace on standard input, and shows how to feed a decoder from any source
 * of bytes. The pieces may have any size.
 *
 *   cc decode.c $(pkg-config --cflags --libs dsclient) -o decode && ./decode 4096 <app.nettrace */
#include <dsclient/event_counts.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

static ds_status feed_input(ds_decoder *decoder, size_t piece_size, ds_error *error) {
  char piece[64 * 1024];
  size_t capacity = piece_size > 0 && piece_size < sizeof piece ? piece_size : sizeof piece;
  for (size_t size; (size = fread(piece, 1, capacity, stdin)) > 0;) {
    ds_status status = ds_decoder_feed(decoder, piece, size, error);
    if (status != DS_OK)
      return status;
  }
  return ds_decoder_finish(decoder, error);
}

static void print_counts(const ds_event_counts *counts, const ds_trace_info *info) {
  const ds_event_count *row;
  for (size_t i = 0; (row = ds_event_counts_at(counts, i)); i++) {
    char provider[200];
    ds_text_escape(row->provider, provider, sizeof provider);
    printf("%s\t%" PRIu32 "\t%" PRIu64 "\t%" PRIu64 "\n", provider, row->id, row->count,
           row->payload_bytes);
  }
  printf("%" PRIu64 " events, %" PRIu64 " lost\n", info->events, info->lost);
}

int main(int argc, char **argv) {
#ifdef _WIN32
  _setmode(_fileno(stdin), _O_BINARY);
#endif
  ds_event_counts *counts;
  ds_decoder *decoder = NULL;
  ds_error error;
  ds_status status = ds_event_counts_new(&counts, &error);
  ds_decoder_options options = {
      .size = sizeof options, .on_event = ds_event_counts_add, .user = counts};
  if (status == DS_OK)
    status = ds_decoder_new(&options, &decoder, &error);
  if (status == DS_OK)
    status = feed_input(decoder, argc > 1 ? strtoul(argv[1], NULL, 10) : 0, &error);

  /* A trace that is cut or damaged has still given every whole event before the fault. */
  bool has_events = status == DS_OK || status == DS_ERROR_TRUNCATED || status == DS_ERROR_DAMAGED;
  if (has_events && ds_event_counts_finish(counts, NULL) == DS_OK)
    print_counts(counts, ds_decoder_info(decoder));
  if (status != DS_OK)
    fprintf(stderr, "%s\n", error.message);
  ds_decoder_free(decoder);
  ds_event_counts_free(counts);
  return status == DS_OK ? 0 : 1;
}
