// What models print goes to the program's listeners, or else to the standard streams.
#include "base/log.h"

#include "compat/internal.h"

typedef struct Listener {
  void (*hear)(const char *message);
  _Atomic(struct Listener *) next;
} Listener;

static _Atomic(Listener *) first_listener;  // The list only grows.

static void receive(void *context, LogKind kind, Bytes text) {
  const Listener *listener = first_listener;
  if (!listener) log_to_streams(context, kind, text);
  for (; listener; listener = listener->next) listener->hear(text.data);
}

__attribute__((constructor)) static void show_prints(void) { log_set_receiver(receive, NULL); }

void TF_RegisterLogListener(void (*hear)(const char *message)) {
  Listener *added = hear ? MEM_NEW(Listener, 1) : NULL, *next = NULL;
  if (!added) return;
  added->hear = hear;
  for (_Atomic(Listener *) *link = &first_listener;
       !atomic_compare_exchange_strong(link, &next, added); next = NULL) {
    link = &next->next;
  }
}
