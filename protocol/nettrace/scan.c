/* The first pass over an event block: checks each event, counts it, and finds where runs start. */
#include "protocol/nettrace/decoder.h"

/* The flags that start a run. Version 6 can take back what its threads and labels mean while a run
 * waits, so whatever depends on them is looked up here, once for each run. */
enum {
  STARTS_RUN = DS__HAS_CAPTURE_THREAD | DS__IS_SORTED,
  STARTS_RUN_6 =
      STARTS_RUN | DS__HAS_KIND | DS__HAS_THREAD | DS__HAS_ACTIVITY | DS__HAS_RELATED_ACTIVITY
};

/* Steps over one event if it is sound. If not, the caller meets the same fault when it reads the
 * event again as the start of a run. */
static DS__ALWAYS_INLINE bool skip_event(ds_decoder *decoder, ds__cursor *block, unsigned flags,
                                         ds__event_header *last) {
  ds__cursor cursor = ds__cursor_over(block->at + 1, block->left - 1);
  ds__event_header header = *last;
  ds__take_compressed_event(&cursor, flags, false, &header);
  if (cursor.failed ||
      (flags & DS__HAS_KIND && !ds__table_find(&decoder->kinds_by_id, header.kind_id)))
    return false;
  *block = cursor;
  *last = header;
  return true;
}

/* Steps over the events that continue a run. */
static void skip_run(ds_decoder *decoder, ds__cursor *block, ds__event_header *last) {
  unsigned starts_run = decoder->kinds.version_6 ? STARTS_RUN_6 : STARTS_RUN;
  ds__cursor cursor = *block;
  ds__event_header header = *last;
  for (bool sound = true; sound && cursor.left > 0;) {
    unsigned flags = cursor.at[0];
    if (flags == DS__SAME_AS_BEFORE)
      sound = skip_event(decoder, &cursor, DS__SAME_AS_BEFORE, &header);
    else if (flags & starts_run)
      break;
    else if (DS__LIKELY((flags & ~(unsigned)DS__ANOTHER_SORT) == 0))
      sound = skip_event(decoder, &cursor, flags & DS__ANOTHER_SORT, &header);
    else
      sound = skip_event(decoder, &cursor, flags & ~(unsigned)STARTS_RUN, &header);
  }
  *block = cursor;
  *last = header;
}

static ds_status apply_labels(ds_decoder *decoder, uint32_t id, ds__event *lent) {
  ds__labels *labels = id != 0 ? ds__table_find(&decoder->labels, id) : NULL;
  if (!labels)
    return id == 0 ? DS_OK : DS_ERROR_DAMAGED;
  lent->event.activity_id = labels->activity_id;
  lent->event.related_activity_id = labels->related_activity_id;
  if (!labels->overrides.any)
    return DS_OK;
  ds_status status = DS_OK;
  if (labels->last_base != lent->kind) {
    labels->last_base = lent->kind;
    status = ds__kinds_add(&decoder->kinds, lent->kind->record.data, lent->kind->record.size,
                           &labels->overrides, &labels->last_result, &decoder->failure);
  }
  lent->kind = labels->last_result;
  return status;
}

static ds_status resolve_threads(ds__threads *threads, ds_event *event) {
  const uint64_t *thread = ds__map_find(&threads->os_ids, event->thread);
  const uint64_t *capture_thread = ds__map_find(&threads->os_ids, event->capture_thread);
  const uint64_t *pid = ds__map_find(&threads->pids, event->thread);
  if (!thread || !capture_thread || !pid)
    return DS_ERROR_DAMAGED;
  event->thread = *thread;
  event->capture_thread = *capture_thread;
  event->pid = *pid != 0 ? (uint32_t)*pid : event->pid;
  return DS_OK;
}

static ds_status start_run(ds_decoder *decoder, const ds__event_header *header, ds__run *run) {
  run->ticks = header->ticks;
  run->lent = (ds__event){.event = {.trace = &decoder->info,
                                    .thread = header->thread,
                                    .capture_thread = header->capture_thread,
                                    .stack = ds__find_stack(decoder, header->stack_id),
                                    .payload = header->payload,
                                    .payload_size = header->payload_size,
                                    .processor = header->processor,
                                    .activity_id = header->activity_id,
                                    .related_activity_id = header->related_activity_id,
                                    .pid = decoder->info.pid},
                          .kind = ds__table_find(&decoder->kinds_by_id, header->kind_id),
                          .values = &decoder->values};
  ds_status status = run->lent.kind ? DS_OK : DS_ERROR_DAMAGED;
  if (status == DS_OK && decoder->kinds.version_6)
    status = resolve_threads(&decoder->threads, &run->lent.event);
  if (status == DS_OK && decoder->kinds.version_6)
    status = apply_labels(decoder, header->labels_id, &run->lent);
  if (status == DS_OK)
    run->lent.event.kind = &run->lent.kind->kind;
  return status;
}

static ds_status count_run(ds_decoder *decoder, uint32_t first, const ds__event_header *last) {
  ds_trace_info *info = &decoder->info;
  int64_t time = ds__clock_time(&decoder->clock, last->ticks);
  ds_status status = ds__threads_count(&decoder->threads, last->capture_thread, first,
                                       last->sequence, &decoder->failure);
  info->duration = time > info->duration ? time : info->duration;
  info->events += last->sequence - first + 1;
  info->lost = decoder->threads.lost;
  return status;
}

static ds_status scan_run(ds_decoder *decoder, ds__cursor *block, bool compressed,
                          ds__event_header *header) {
  ds__run run;
  ds__take_event(block, compressed, decoder->kinds.version_6, header);
  ds_status status = block->failed ? DS_ERROR_DAMAGED : start_run(decoder, header, &run);
  if (status != DS_OK)
    return status;
  uint32_t first = header->sequence;
  bool sorted = header->sorted;
  run.rest = block->at;
  run.rest_size = block->left;
  if (compressed)
    skip_run(decoder, block, header);
  run.rest_size -= block->left;

  status = count_run(decoder, first, header);
  if (status != DS_OK || !decoder->options.on_event)
    return status;
  status = ds__order_add(decoder, &run);
  return status == DS_OK && sorted ? ds__order_release(decoder, (int64_t)run.ticks) : status;
}

ds_status ds__scan_events(ds_decoder *decoder, ds__cursor block, size_t *accepted) {
  size_t size = block.left;
  bool compressed = ds__take_event_block_header(&block);
  ds__event_header header = ds__first_event_header();
  ds_status status = block.failed ? DS_ERROR_DAMAGED : DS_OK;
  *accepted = 0;
  while (status == DS_OK && block.left > 0) {
    status = scan_run(decoder, &block, compressed, &header);
    *accepted = status == DS_OK ? size - block.left : *accepted;
  }
  return status;
}
