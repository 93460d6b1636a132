/* Turns a nettrace stream (format versions 4 to 6) into events, from a file or from bytes that come
 * in pieces of any size.
 *
 *   static ds_flow on_event(void *user, const ds_event *event) {
 *     if (event->kind->known == DS_EVENT_EXCEPTION_START)
 *       count(user, ds_value_text(ds_event_field(event, "ExceptionType")));
 *     return DS_CONTINUE;
 *   }
 *
 *   ds_decoder_options options = {.size = sizeof options, .on_event = on_event, .user = table};
 *   ds_status status = ds_trace_read("app.nettrace", &options, NULL, &error);
 *
 * The library makes the structs that it lends, and later versions may add members at their ends.
 * Text in an event is the target's: pass it through ds_text_escape() before a terminal sees it. */
#ifndef DSCLIENT_EVENTS_H
#define DSCLIENT_EVENTS_H

#include "known_events.h"
#include "output.h"

DS_BEGIN_DECLS

/* What is known of a trace so far. The counts include events that are held back for ordering. */
typedef struct ds_trace_info {
  uint32_t size;
  uint32_t format_version;  /* 4 (which covers 5) or 6; 0 until the header has been read. */
  int64_t start_time;       /* Nanoseconds since 1970, UTC. */
  uint32_t pid;             /* As the target saw it; 0 if the trace does not say. */
  uint32_t pointer_size;    /* 4 or 8. */
  uint32_t processors;      /* 0 if the trace does not say. */
  uint32_t sampling_period; /* Nanoseconds, as asked for and not as achieved; or 0. */
  uint64_t events;
  uint64_t lost;    /* Events that the target dropped because its buffer was full. */
  uint64_t bytes;   /* Of the stream, after any decompression. */
  int64_t duration; /* Nanoseconds from the start to the latest event. */
  bool complete;    /* The end mark has been read. */
  bool has_rundown; /* The stream describes rundown events, which name methods. */
} ds_trace_info;

enum {
  DS_OPCODE_START = 1,
  DS_OPCODE_STOP = 2
};

/* What the events of one sort share. Lives as long as the decoder. One provider and id may have
 * several kinds, such as one for each version. */
typedef struct ds_event_kind {
  uint32_t index;       /* Counts a decoder's kinds from 0: a key for tables of your own. */
  ds_known_event known; /* DS_EVENT_OTHER unless the layout is built in. */
  const char *provider;
  const char *name; /* Such as "GC/Start" or "RequestStop"; "" if the event has none. */
  uint32_t id;
  uint32_t version;
  uint32_t level;
  uint32_t opcode; /* 0 if built in. If the stream gives none, DS_OPCODE_* going by the name. */
  uint64_t keywords;
} ds_event_kind;

/* Events share stacks. To do work once for each, keep a table by `index` and redo an entry when its
 * `id` differs: the table then stays small however long the trace is. */
typedef struct ds_stack {
  const uint64_t *addresses; /* Leaf first. */
  uint32_t depth;
  uint32_t index; /* Small, and used again for other stacks later. 0 for the empty stack. */
  uint64_t id;    /* Never used again by this decoder, though equal stacks may differ in it. */
} ds_stack;

/* Lent until the callback returns, with all that it leads to but `kind` and `trace`. No pointer in
 * it is NULL. The functions below need the event itself, not a copy. */
typedef struct ds_event {
  const ds_event_kind *kind;
  const ds_trace_info *trace;
  int64_t time;            /* Nanoseconds since trace->start_time. */
  uint64_t thread;         /* The OS thread that the event is about. */
  uint64_t capture_thread; /* The one that wrote it: for a sample, the sampler. */
  const ds_stack *stack;   /* Of depth 0, with id 0, if the event has none. */
  const uint8_t *payload;
  uint32_t payload_size;
  uint32_t processor;                 /* UINT32_MAX if unknown. */
  const uint8_t *activity_id;         /* A GUID's 16 bytes; zeros if there is none. */
  const uint8_t *related_activity_id; /* The same. */
  uint32_t pid;                       /* Differs from trace->pid only in a version 6 trace. */
} ds_event;

/* Receives an event. It must not call ds_decoder_feed(), _flush(), _finish() or _free(). */
typedef ds_flow (*ds_event_cb)(void *user, const ds_event *event);

/* Fields ------------------------------------------------------------------------------------------
 *
 * A payload is decoded when a field is first asked for. Every ds_value function accepts NULL and
 * then gives zero, "" or NULL, so calls can be chained and a missing field needs no check. */

/* These are exported too, for bindings. */
#ifndef DS_INLINE
#define DS_INLINE static inline
#endif

typedef enum ds_type {
  DS_TYPE_NONE = 0, /* The type of NULL. */
  DS_TYPE_BOOL = 1,
  DS_TYPE_INT = 2,
  DS_TYPE_UINT = 3, /* Pointers too. */
  DS_TYPE_DOUBLE = 4,
  DS_TYPE_STRING = 5,
  DS_TYPE_GUID = 6,
  DS_TYPE_TIME = 7,  /* As a number: 100 ns units since 1601, UTC. */
  DS_TYPE_BYTES = 8, /* An array of bytes. */
  DS_TYPE_ARRAY = 9,
  DS_TYPE_STRUCT = 10
} ds_type;

/* The head of a value, which the inline functions read. Lent like its event, and not to be copied.
 */
typedef struct ds_value {
  ds_type type;
  uint32_t count;
  union {
    uint64_t integer;
    int64_t signed_integer;
  };
} ds_value;

/* All of the event's fields, as a struct. NULL if the payload is undecoded: nothing describes it,
 * or its bytes do not fit the description in exactly one way. `payload` still has the bytes. */
DS_API const ds_value *ds_event_fields(const ds_event *event);

/* Short for ds_value_field(ds_event_fields(event), name). */
DS_API const ds_value *ds_event_field(const ds_event *event, const char *name);

/* The member of a struct with exactly that name, or NULL. */
DS_API const ds_value *ds_value_field(const ds_value *value, const char *name);

/* How many members a struct has or items an array, and one of them; NULL past the last. */
DS_INLINE uint32_t ds_value_count(const ds_value *value) {
  return value ? value->count : 0;
}
DS_API const ds_value *ds_value_at(const ds_value *value, uint32_t index);

DS_INLINE ds_type ds_value_type(const ds_value *value) {
  return value ? value->type : DS_TYPE_NONE;
}

/* A member's name, which lives as long as the decoder; "" for anything else. */
DS_API const char *ds_value_name(const ds_value *value);

/* A bool, integer or time, converted as C would. ds_value_double() also takes a double. Anything
 * else gives 0. */
DS_INLINE uint64_t ds_value_uint(const ds_value *value) {
  return value ? value->integer : 0;
}
DS_INLINE int64_t ds_value_int(const ds_value *value) {
  return value ? value->signed_integer : 0;
}
DS_API double ds_value_double(const ds_value *value);

/* The value as UTF-8: a string itself, a number in decimal, "true", a GUID, a time in ISO 8601,
 * bytes in hexadecimal. "" for an array or a struct. Never NULL. */
DS_API const char *ds_value_text(const ds_value *value);

/* Where the value lies in the payload, without a length prefix or terminator. This is the quick way
 * through a large array of fixed-size items. */
DS_API const uint8_t *ds_value_bytes(const ds_value *value, size_t *size);

/* Decoding ------------------------------------------------------------------------------------- */

typedef struct ds_decoder ds_decoder;

typedef struct ds_decoder_options {
  uint32_t size;
  ds_event_cb on_event; /* With NULL, the stream is only checked and counted. */
  void *user;
  bool file_order; /* Deliver at once, in order only within each capture thread. */
} ds_decoder_options;

/* Reads a whole trace from a file, gzipped or not; "-" is standard input. `info` may be NULL, and
 * is filled in whatever the status; set its `size` first. A callback's DS_STOP is a success.
 * After DS_ERROR_TRUNCATED or DS_ERROR_DAMAGED, every whole event before the fault was delivered.
 * Other errors: DS_ERROR_IO, DS_ERROR_PERMISSION and those of ds_decoder_feed(). */
DS_API ds_status ds_trace_read(const char *path, const ds_decoder_options *options,
                               ds_trace_info *info, ds_error *error);

/* Copies a trace that may be cut or damaged as far as it is sound, and ends the copy properly, so
 * that any reader opens it. `info` is as above, and tells whether the original was complete. The
 * caller commits `output`. Errors: those of ds_trace_read(), but DS_ERROR_TRUNCATED and
 * DS_ERROR_DAMAGED only if not even the header is left; and those of ds_output_flush(). */
DS_API ds_status ds_trace_repair(const char *path, ds_output *output, ds_trace_info *info,
                                 ds_error *error);

/* Free `*decoder` with ds_decoder_free(). */
DS_API ds_status ds_decoder_new(const ds_decoder_options *options, ds_decoder **decoder,
                                ds_error *error);

/* Takes the next bytes of the stream, and calls back with the events whose turn has come. After a
 * failure there are no more callbacks, and this and the next two calls repeat it.
 * Errors: DS_ERROR_FORMAT (not nettrace), DS_ERROR_DAMAGED (the events before the damage have been
 * delivered), DS_ERROR_LIMIT, DS_ERROR_CANCELLED (a callback's DS_STOP or DS_ABORT). */
DS_API ds_status ds_decoder_feed(ds_decoder *decoder, const void *data, size_t size,
                                 ds_error *error);

/* Delivers the events that are held back in case an earlier one follows. Call it when a live stream
 * has gone quiet. Errors: DS_ERROR_CANCELLED. */
DS_API ds_status ds_decoder_flush(ds_decoder *decoder, ds_error *error);

/* Marks the end of the input and delivers what is left. DS_OK means that the trace was whole.
 * Errors: DS_ERROR_TRUNCATED, with the offset in its message, and those of ds_decoder_feed(). */
DS_API ds_status ds_decoder_finish(ds_decoder *decoder, ds_error *error);

/* Never NULL, and kept up to date as the decoder works. */
DS_API const ds_trace_info *ds_decoder_info(const ds_decoder *decoder);

/* Frees the decoder, without delivering anything. */
DS_API void ds_decoder_free(ds_decoder *decoder);

DS_END_DECLS

#endif
