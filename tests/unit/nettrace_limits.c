/* What a stream can inflate: each stated limit, and ids that are far apart. */
#include "protocol/nettrace/decoder.h"
#include "tests/support/trace_builder.h"

typedef struct stream {
  trace_builder builder;
  ds_decoder *decoder;
  size_t decoded;
  size_t undecoded;
  uint64_t addresses;
} stream;

static ds_flow tally(void *user, const ds_event *event) {
  stream *self = user;
  ++*(ds_event_fields(event) ? &self->decoded : &self->undecoded);
  self->addresses += event->stack->depth != 0 ? event->stack->addresses[0] : 0;
  return DS_CONTINUE;
}

/* Version 6 has no alignment, so the bytes can be dropped as they are fed. */
static void begin(stream *self, uint32_t version) {
  ds_decoder_options options = {sizeof options, tally, self};
  *self = (stream){{version, 8, 1000}};
  assert_ok(ds_decoder_new(&options, &self->decoder, &last_error));
  begin_trace(&self->builder);
  add_threads(&self->builder, 1);
}

static ds_status feed(stream *self) {
  ds__buffer *bytes = &self->builder.bytes;
  ds_status status = ds_decoder_feed(self->decoder, bytes->data, bytes->size, &last_error);
  ds__buffer_clear(bytes);
  return status;
}

static ds_status end(stream *self) {
  end_trace(&self->builder);
  ds_status status = feed(self);
  ds_decoder_free(self->decoder);
  ds__buffer_free(&self->builder.bytes);
  return status;
}

static char *repeated(const char *part, size_t times) {
  ds__buffer buffer = {0};
  while (times-- > 0)
    ds__put_text(&buffer, part);
  char *result = text("%s", ds__buffer_text(&buffer));
  ds__buffer_free(&buffer);
  return result;
}

TEST(ids_may_be_far_apart_and_may_change_their_meaning) {
  static const uint32_t ids[] = {4000000000, 7, 1 << 20, 9, 4000000003, 7};
  stream self;
  begin(&self, 4);
  for (uint32_t i = 0; i < DS__COUNT(ids); i++) {
    add_kind(&self.builder, ids[i], "Limits", "", i < 5 ? "" : "Absent:9");
    add_stack(&self.builder, ids[i], 1U << i, 1);
    add_event(&self.builder, (built_event){ids[i], i + 1, 1, 1, ids[i], .ticks = i});
    end_events(&self.builder);
  }
  assert_ok(end(&self));
  assert_true(self.decoded == 5 && self.undecoded == 1 && self.addresses == 63);
}

TEST(a_block_that_claims_too_much_is_refused_at_once) {
  stream self;
  begin(&self, 4);
  ds__put_text(&self.builder.bytes, "\5\5\1");
  put_hex(&self.builder.bytes, "02000000 02000000 07000000 5350426c6f636b 06 01000001 000000");
  assert_status(feed(&self), DS_ERROR_DAMAGED);
  assert_contains(last_error.message, "16 MiB");
  assert_status(end(&self), DS_ERROR_DAMAGED);
}

TEST(stacks_are_limited_between_sequence_points) {
  const uint32_t size = 8 * 1024 * 1024;
  const uint32_t most = DS__MAX_TABLE_SIZE / size;
  stream self;
  begin(&self, 6);
  assert_ok(feed(&self));
  add_stack(&self.builder, 1, 0, size / 8);
  ds__buffer block = self.builder.bytes;
  self.builder.bytes = (ds__buffer){0};
  for (uint32_t i = 1; i < 2 * most; i++) {
    assert_status(ds_decoder_feed(self.decoder, block.data, block.size, &last_error),
                  i < 2 * most - 1 ? DS_OK : DS_ERROR_LIMIT);
    if (i == most - 1) {
      add_sequence_point(&self.builder, NULL, 0, 0);
      assert_ok(feed(&self));
    }
  }
  assert_status(end(&self), DS_ERROR_LIMIT);
  ds__buffer_free(&block);
}

TEST(distinct_kinds_are_limited) {
  const char *fields = repeated("A:9 ", DS__MAX_FIELDS - 1);
  stream self;
  begin(&self, 6);
  for (uint32_t i = 0; i < 2000 && feed(&self) == DS_OK; i++)
    add_kind(&self.builder, 1, "Limits", text("%u", (unsigned)i), fields);
  assert_status(end(&self), DS_ERROR_LIMIT);
  assert_contains(last_error.message, "128 MiB");
}

TEST(threads_are_limited) {
  uint32_t *sequences = calloc(DS__MAX_THREADS + 2, sizeof *sequences);
  stream self;
  begin(&self, 6);
  add_sequence_point(&self.builder, sequences, DS__MAX_THREADS + 2, 0);
  free(sequences);
  assert_status(end(&self), DS_ERROR_LIMIT);
  assert_contains(last_error.message, "threads");
}

static bool is_decoded(const char *fields, size_t payload_size) {
  uint8_t *zeros = calloc(payload_size, 1);
  stream self;
  begin(&self, 6);
  add_kind(&self.builder, 1, "Limits", "", fields);
  add_event(&self.builder, (built_event){1, 1, 1, 1, .payload = zeros, payload_size});
  free(zeros);
  assert_ok(end(&self));
  assert_int_equal(self.decoded + self.undecoded, 1);
  return self.decoded == 1;
}

TEST(a_payload_past_a_limit_is_undecoded) {
  assert_true(is_decoded(repeated("A:26 ", DS__MAX_FIELDS - 1), DS__MAX_FIELDS - 1));
  assert_false(is_decoded(repeated("A:26 ", DS__MAX_FIELDS), DS__MAX_FIELDS));
  assert_true(is_decoded(text("A%s:26", repeated(":22*1", DS__MAX_FIELD_DEPTH - 1)), 1));
  assert_false(is_decoded(text("A%s:26", repeated(":22*1", DS__MAX_FIELD_DEPTH)), 1));
  assert_true(is_decoded("A:22*1000:22*1000:26", 1000 * 1000));
  assert_false(is_decoded("A:22*1024:22*1024:26", 1024 * 1024));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ids_may_be_far_apart_and_may_change_their_meaning),
      cmocka_unit_test(a_block_that_claims_too_much_is_refused_at_once),
      cmocka_unit_test(stacks_are_limited_between_sequence_points),
      cmocka_unit_test(distinct_kinds_are_limited),
      cmocka_unit_test(threads_are_limited),
      cmocka_unit_test(a_payload_past_a_limit_is_undecoded),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
