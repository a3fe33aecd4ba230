// The command's memory budget and time-out, what models print, and being interrupted.
#define FOLDER BUILD_DIR "/guest_test"
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/run_beck.h"
#include "support/files.h"

static void write_printing_model(void) {
  path_remove_all(FOLDER);
  write_whole(
      FOLDER "/print.pbtxt",
      bytes_of("node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }"
               "  attr { key: 'shape' value { shape { dim { size: -1 } dim { size: 1 } } } } }"
               "node { name: 'y' op: 'Print' input: ['x', 'x'] attr { key: 'T' value { type: "
               "DT_FLOAT } }"
               "  attr { key: 'U' value { list { type: DT_FLOAT } } }"
               "  attr { key: 'message' value { s: '\\033[2J' } } }"
               "node { name: 'z' op: 'Identity' input: 'y' attr { key: 'T' value { type: DT_FLOAT "
               "} } }"));
}

static void what_a_model_prints_stays_text_and_out_of_the_results(void **state) {
  write_printing_model();
  assert_int_equal(beck("run print.pbtxt '[[2.5]]' --json"), 0);
  assert_string_equal(errors, "\\x1b[2J[2.5]\n");
  assert_int_equal(output[0], '{');
}

static void a_budget_or_a_time_out_ends_the_command(void **state) {
  write_printing_model();
  assert_succeeds("run " DIGITS "/model " DIGITS "/two.npy --memory '0.5 GiB' --timeout 600");
  assert_refused("show " DIGITS "/model --memory 50kb", 1, "the memory budget is 50000 bytes");
  assert_refused("show " DIGITS "/model --memory 5x", 2, "--memory needs a size such as 500MB");
  assert_refused("show " DIGITS "/model --memory 0", 2, "not '0'");
  assert_refused("show " DIGITS "/model --timeout soon", 2, "--timeout needs a number");
  assert_refused("run '" FIXTURES "/frames.pb' --output-node steps 300000 --timeout 0.05", 1,
                 "time-out");
}

// The command has printed, so it is writing results, and waits for more rows.
static void an_interrupted_run_leaves_the_earlier_results_and_nothing_else(void **state) {
  write_printing_model();
  const char *results = write_whole(FOLDER "/results/y.csv", bytes_of("earlier"));
  const int signals[] = {SIGINT, SIGKILL};
  for (int i = 0; i < 2; i++) {
    int rows[2], prints[2], status;
    assert_int_equal(pipe2(rows, O_CLOEXEC) + pipe2(prints, O_CLOEXEC), 0);
    const pid_t child = fork();
    if (!child) {
      signal(SIGINT, SIG_DFL);
      dup2(rows[0], STDIN_FILENO);
      dup2(prints[1], STDERR_FILENO);
      execl(BUILD_DIR "/beck", "beck", "run", FOLDER "/print.pbtxt", "-", "--format", "table",
            "--batch", "4096", "--output", results, (char *)NULL);
      _exit(1);
    }
    assert_int_equal(fcntl(rows[1], F_SETPIPE_SZ, 1 << 20), 1 << 20);
    for (int row = 0; row < 1 << 14; row++)
      assert_int_equal(write(rows[1], "1.25\n1.50\n1.75\n2.25\n", 20), 20);
    assert_int_equal(read(prints[0], errors, 4), 4);
    assert_memory_equal(errors, "\\x1b", 4);
    kill(child, signals[i]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(count_entries(FOLDER "/results"), 1);
    assert_true(bytes_equal(read_whole(results), bytes_of("earlier")));
    for (int end = 0; end < 2; end++) close(rows[end]), close(prints[end]);
  }
}

TEST_MAIN(cmocka_unit_test(what_a_model_prints_stays_text_and_out_of_the_results),
          cmocka_unit_test(a_budget_or_a_time_out_ends_the_command),
          cmocka_unit_test(an_interrupted_run_leaves_the_earlier_results_and_nothing_else))
