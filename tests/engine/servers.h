// Real TensorFlow servers, each a process of this test program. They listen on every interface with
// no authentication, so they start only in a network namespace that has nothing but loopback.
#pragma once

#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/shared_library.h"
#include "engine/real_library.h"
#include "formats/message.h"

typedef enum { PS, WORKER_0, WORKER_1, TASK_COUNT } Task;

static const char *const addresses[] = {"127.0.0.1:2220", "127.0.0.1:2221", "127.0.0.1:2222"};

static inline bool has_only_loopback(void) {
  struct ifaddrs *all;
  if (getifaddrs(&all)) return false;
  bool is_alone = true;
  for (const struct ifaddrs *next = all; next; next = next->ifa_next)
    is_alone &= !(next->ifa_flags & IFF_UP) || (next->ifa_flags & IFF_LOOPBACK);
  freeifaddrs(all);
  return is_alone;
}

// The process must have one thread. False where the system allows no such namespace.
static inline bool enter_own_network(void) {
  if (unshare(CLONE_NEWNET) && unshare(CLONE_NEWUSER | CLONE_NEWNET)) return false;
  const int any = socket(AF_INET, SOCK_DGRAM, 0);
  if (any < 0) return false;
  struct ifreq loopback = {.ifr_name = "lo"};
  loopback.ifr_flags = IFF_UP;
  ioctl(any, SIOCSIFFLAGS, &loopback);
  const bool is_up = !ioctl(any, SIOCGIFFLAGS, &loopback) && loopback.ifr_flags & IFF_UP;
  close(any);
  return is_up && has_only_loopback() && !setenv("no_grpc_proxy", "127.0.0.1", 1);
}

static inline void append_message(Text *outer, uint32_t number, Text *inner) {
  message_append_field(outer, number, (Bytes){inner->data, inner->size});
  text_free(inner);
}

static inline void append_job(Text *cluster, const char *name, Task first, int count) {
  Text job = {0};
  message_append_field(&job, 1, bytes_of(name));
  for (int i = 0; i < count; i++) {
    Text entry = {0};
    text_append(&entry, (Bytes){(char[]){1 << 3, (char)i}, 2});
    message_append_field(&entry, 2, bytes_of(addresses[first + i]));
    append_message(&job, 2, &entry);
  }
  append_message(cluster, 1, &job);
}

// A ServerDef: the cluster, the job's name, the task's index and the protocol.
static inline Text describe_server(Task task) {
  Text server = {0}, cluster = {0};
  append_job(&cluster, "ps", PS, 1);
  append_job(&cluster, "worker", WORKER_0, 2);
  append_message(&server, 1, &cluster);
  message_append_field(&server, 2, bytes_of(task == PS ? "ps" : "worker"));
  text_append(&server, (Bytes){(char[]){3 << 3, (char)(task == WORKER_1)}, 2});
  message_append_field(&server, 5, bytes_of("grpc"));
  return server;
}

// Closes its standard output once it listens, and never returns then.
static inline int serve(Task task) {
  void *(*new_status)(void), *(*new_server)(const void *, size_t, void *);
  void (*start)(void *, void *);
  const SharedFunction functions[] = {{"TF_NewStatus", (void *)&new_status},
                                      {"TF_NewServer", (void *)&new_server},
                                      {"TF_ServerStart", (void *)&start}};
  Error error;
  if (!has_only_loopback() ||
      !shared_library_load(test_engine(), functions, COUNT_OF(functions), &(bool){false}, &error))
    return 1;
  Text definition = describe_server(task);
  void *status = new_status(), *server = new_server(definition.data, definition.size, status);
  text_free(&definition);
  if (!server) return 1;
  start(server, status);
  close(STDOUT_FILENO);
  for (;;) pause();
}

static pid_t servers[TASK_COUNT];

// Starts those that are not running, and waits until they listen. They end with this process.
static inline void start_servers(void) {
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  for (int task = 0; task < TASK_COUNT; task++) {
    if (servers[task]) continue;
    servers[task] = fork();
    assert_true(servers[task] >= 0);
    if (servers[task]) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    close(ends[1]);
    execl("/proc/self/exe", "server", (char[]){(char)('0' + task), 0}, (char *)NULL);
    _exit(1);
  }
  close(ends[1]);
  for (char ignored; read(ends[0], &ignored, 1) > 0;) {
  }
  close(ends[0]);
}

static inline void kill_server(Task task) {
  if (servers[task] <= 0) return;
  kill(servers[task], SIGKILL);
  waitpid(servers[task], NULL, 0);
  servers[task] = 0;
}
