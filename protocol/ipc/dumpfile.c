#include "protocol/ipc/dumpfile.h"

#include "protocol/base/cursor.h"

#define ELF_MAGIC 0x464C457FU
#define MACH_O_MAGIC 0xFEEDFACFU
#define MINIDUMP_MAGIC 0x504D444DU

enum {
  ELF_64_BIT = 2,
  MACH_O_HEADER_SIZE = 32,
  MACH_O_SEGMENT = 0x19,
  MINIDUMP_ENTRY_SIZE = 12
};

typedef struct dump_head {
  ds__cursor bytes;
  uint64_t end;
} dump_head;

static void promise(dump_head *head, uint64_t offset, uint64_t size) {
  uint64_t end = size > UINT64_MAX - offset ? UINT64_MAX : offset + size;
  if (size != 0 && end > head->end)
    head->end = end;
}

/* Reading a field also promises it, so a file that ends inside its own tables counts as cut. */
static uint64_t field(dump_head *head, uint64_t offset, size_t width) {
  ds__cursor cursor = head->bytes;
  promise(head, offset, width);
  ds__take(&cursor, offset < cursor.left ? (size_t)offset : SIZE_MAX);
  return width == 8   ? ds__take_u64(&cursor)
         : width == 4 ? ds__take_u32(&cursor)
                      : ds__take_u16(&cursor);
}

static void read_elf(dump_head *head) {
  size_t word = (field(head, 4, 2) & 0xFF) == ELF_64_BIT ? 8 : 4;
  uint64_t entry = field(head, 24 + word, word);
  uint64_t entry_size = field(head, 30 + 3 * word, 2);
  for (uint64_t left = field(head, 32 + 3 * word, 2); left > 0; left--, entry += entry_size)
    promise(head, field(head, entry + word, word), field(head, entry + 4 * word, word));
}

static void read_mach_o(dump_head *head) {
  uint64_t command = MACH_O_HEADER_SIZE;
  uint64_t size = 1;
  for (uint64_t left = field(head, 16, 4); left > 0 && size > 0; left--, command += size) {
    size = field(head, command + 4, 4);
    if (field(head, command, 4) == MACH_O_SEGMENT)
      promise(head, field(head, command + 40, 8), field(head, command + 48, 8));
  }
}

static void read_minidump(dump_head *head) {
  uint64_t entry = field(head, 12, 4);
  uint64_t count = field(head, 8, 4);
  promise(head, entry, count * MINIDUMP_ENTRY_SIZE);
  for (; count > 0 && entry < head->bytes.left; count--, entry += MINIDUMP_ENTRY_SIZE)
    promise(head, field(head, entry + 8, 4), field(head, entry + 4, 4));
}

uint64_t ds__dump_promised_size(const uint8_t *head, size_t size) {
  dump_head reader = {ds__cursor_over(head, size), 0};
  uint64_t magic = field(&reader, 0, 4);
  if (magic == ELF_MAGIC)
    read_elf(&reader);
  else if (magic == MACH_O_MAGIC)
    read_mach_o(&reader);
  else if (magic == MINIDUMP_MAGIC)
    read_minidump(&reader);
  else
    return 0;
  return reader.end;
}
