// Files for tests.
#include "support/files.h"
#include "base/file_writer.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[] = BUILD_DIR "/scratch-XXXXXX";
static bool has_folder;
static Error error;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

__attribute__((destructor)) static void remove_folder(void) {
  if (has_folder) nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
  if (!has_folder) assert_non_null(mkdtemp(folder));
  has_folder = true;
  return path_join(test_arena(), folder, name);
}

Bytes read_whole(const char *path) {
  Bytes contents;
  assert_ok(file_read_all(path, test_arena(), &contents, &error), &error);
  return contents;
}

const char *write_whole(const char *path, Bytes contents) {
  assert_ok(folder_create(path_folder(test_arena(), path), &error) &&
                file_write_all(path, contents, &error),
            &error);
  return path;
}

int count_entries(const char *path) {
  DIR *listing = opendir(path);
  if (!listing) FAIL_TEST("no folder '%s'", path);
  int count = -2;
  while (readdir(listing)) count++;
  closedir(listing);
  return count;
}
