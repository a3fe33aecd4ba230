// Files, folders and libraries loaded on first use.
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_writer.h"
#include "base/shared_library.h"
#include "support/files.h"

static Error error;

static void paths_join_and_split(void **state) {
  Arena *arena = test_arena();
  assert_string_equal(path_join(arena, "a", "b"), "a/b");
  assert_string_equal(path_join(arena, "a/", "b"), "a/b");
  assert_string_equal(path_join(arena, "", "b"), "b");
  assert_string_equal(path_folder(arena, "a/b/c"), "a/b");
  assert_string_equal(path_folder(arena, "/c"), "/");
  assert_string_equal(path_folder(arena, "c"), "");
  assert_string_equal(path_absolute(arena, "/a/b", &error), "/a/b");
  assert_int_equal(path_kind(path_absolute(arena, "", &error)), PATH_FOLDER);
}

static void reads_at_a_position_and_not_past_the_end(void **state) {
  File file;
  char buffer[4] = "";
  const char *path = write_whole(scratch_path("größe/模型/digits"), bytes_of("0123456789"));
  assert_ok(file_open(&file, path, &error) && file_read_at(&file, 7, buffer, 3, &error), &error);
  assert_string_equal(buffer, "789");
  assert_fails(file_read_at(&file, 8, buffer, 3, &error), &error, CODE_DATA_LOSS, "truncated");
  file_close(&file);
  assert_fails(file_open(&file, scratch_path("none"), &error), &error, CODE_NOT_FOUND, "/none'");
  assert_fails(file_open(&file, scratch_path(""), &error), &error, CODE_FAILED_PRECONDITION,
               "directory");
}

static void reads_all_that_a_pipe_gives(void **state) {
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  assert_int_equal(write(ends[1], "piped", 5), 5);
  close(ends[1]);
  assert_string_equal(read_whole(arena_format(test_arena(), "/dev/fd/%d", ends[0])).data, "piped");
  close(ends[0]);
}

static void a_file_keeps_its_contents_until_the_new_ones_are_whole(void **state) {
  const char *path = write_whole(scratch_path("kept/file"), bytes_of("old"));
  FileWriter writer;
  assert_ok(file_writer_open(&writer, path, &error) &&
                file_writer_append(&writer, bytes_of("new"), &error),
            &error);
  assert_string_equal(read_whole(path).data, "old");
  file_writer_discard(&writer);
  assert_string_equal(read_whole(path).data, "old");
  assert_ok(file_remove(path, &error), &error);
  folder_remove_if_empty(scratch_path("kept"));
  assert_int_equal(path_kind(scratch_path("kept")), PATH_MISSING);
}

static void replacing_a_file_keeps_links_and_privacy(void **state) {
  const char *path = write_whole(scratch_path("private"), bytes_of("old"));
  assert_int_equal(chmod(path, 0600), 0);
  assert_int_equal(symlink(path, scratch_path("link")), 0);
  write_whole(scratch_path("link"), bytes_of("new"));
  assert_string_equal(read_whole(path).data, "new");
  struct stat status;
  assert_int_equal(stat(path, &status), 0);
  assert_int_equal(status.st_mode & 0777, 0600);
  assert_int_equal(chmod(path, 0664), 0);
  const mode_t earlier = umask(077);
  write_whole(path, bytes_of("shared"));
  umask(earlier);
  assert_int_equal(stat(path, &status), 0);
  assert_int_equal(status.st_mode & 0777, 0664);
}

static void a_missing_library_is_named(void **state) {
  double (*cosine)(double);
  assert_fails(shared_library_find("libabsent.so.1", "cos", (void *)&cosine, &error), &error,
               CODE_UNAVAILABLE, "libabsent.so.1");
  assert_ok(shared_library_find("libm.so.6", "cos", (void *)&cosine, &error), &error);
  assert_true(cosine(0) == 1);
}

TEST_MAIN(cmocka_unit_test(paths_join_and_split),
          cmocka_unit_test(reads_at_a_position_and_not_past_the_end),
          cmocka_unit_test(reads_all_that_a_pipe_gives),
          cmocka_unit_test(a_file_keeps_its_contents_until_the_new_ones_are_whole),
          cmocka_unit_test(replacing_a_file_keeps_links_and_privacy),
          cmocka_unit_test(a_missing_library_is_named))
