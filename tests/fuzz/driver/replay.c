/* Stands in for libFuzzer in ordinary builds: runs a target on each file in a directory, and on a
 * fixed series of small changes to it. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

#include <uv.h>

enum {
  CHANGES_PER_SEED = 500
};

static void run_changed(const char *data, size_t size, uint64_t *seed) {
  if (random_below(seed, 4) == 0)
    size = 1 + (size_t)random_below(seed, size);
  /* Exactly sized, so that a sanitizer sees a read past the end. */
  uint8_t *copy = malloc(size);
  REQUIRE(copy);
  memcpy(copy, data, size);
  for (uint64_t edits = 1 + random_below(seed, 3); edits > 0; edits--) {
    uint8_t byte =
        random_below(seed, 2) ? (uint8_t)random_below(seed, 256) : copy[random_below(seed, size)];
    copy[random_below(seed, size)] = byte;
  }
  LLVMFuzzerTestOneInput(copy, size);
  free(copy);
}

int main(int argc, char **argv) {
  uv_fs_t listing;
  uv_dirent_t entry;
  if (argc != 2 || uv_fs_scandir(NULL, &listing, argv[1], 0, NULL) <= 0) {
    fprintf(stderr, "usage: %s DIRECTORY_WITH_SEEDS\n", argv[0]);
    return 2;
  }
  while (uv_fs_scandir_next(&listing, &entry) == 0) {
    size_t size;
    uint64_t seed = 1;
    const char *data = read_file(text("%s/%s", argv[1], entry.name), &size);
    printf("%s\n", entry.name);
    fflush(stdout);
    LLVMFuzzerTestOneInput((const uint8_t *)data, size);
    for (int i = 0; i < CHANGES_PER_SEED && size > 0; i++)
      run_changed(data, size, &seed);
  }
  uv_fs_req_cleanup(&listing);
  return 0;
}
