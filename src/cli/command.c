// What the subcommands share.
#include "cli/command.h"

#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/memory_control.h"
#include "base/printable.h"
#include "ops/registry.h"
#include "runtime/eager.h"

static void release_tensor(void *tensor) { tensor_release(tensor); }

Tensor *command_tensors(Command *command, int count) {
  Tensor *tensors = ARENA_NEW(&command->arena, Tensor, count);
  for (int i = 0; tensors && i < count; i++) {
    if (!arena_defer(&command->arena, release_tensor, &tensors[i])) tensors = NULL;
  }
  if (!tensors) out_of_memory(&command->error);
  return tensors;
}

const Tensor **command_pointers(Command *command, const Tensor *tensors, int count) {
  const Tensor **pointers = ARENA_NEW(&command->arena, const Tensor *, count);
  if (!pointers) out_of_memory(&command->error);
  for (int i = 0; pointers && i < count; i++) pointers[i] = tensors[i].data ? &tensors[i] : NULL;
  return pointers;
}

static void destroy_eager(void *eager) { eager_destroy(eager); }

bool command_op(Command *command, const char *type, const Tensor *first, const Tensor *second,
                Attrs attrs, Tensor *outputs, int output_count) {
  if (!command->eager) {
    Eager *eager = eager_create(1, &command->error);
    if (!eager) return false;
    if (!arena_defer(&command->arena, destroy_eager, eager)) return out_of_memory(&command->error);
    command->eager = eager;
  }
  const Tensor *const inputs[] = {first, second};
  const EagerOp op = {
      .def = op_find(bytes_of(type)), .attrs = attrs, .inputs = inputs, .input_count = 2};
  return eager_execute(command->eager, &op, outputs, &output_count, &command->error);
}

const char *printable(Command *command, const char *name) {
  Text text = {0};
  text_append_printable(&text, bytes_of(name));
  const char *copy =
      text.failed ? NULL : arena_text(&command->arena, (Bytes){text.data, text.size});
  text_free(&text);
  return copy ? copy : "(out of memory)";
}

bool print_text(Command *command, Text *text) {
  const bool is_whole = !text->failed;
  if (is_whole && text->size) fwrite(text->data, 1, text->size, stdout);
  text_free(text);
  return is_whole || out_of_memory(&command->error);
}

const Signature *command_signature(Command *command) {
  const Signature *signature =
      model_find_signature(command->model, command->arguments.signature, &command->error);
  if (!signature || signature->outputs.count) return signature;
  error_set(&command->error, CODE_INVALID_ARGUMENT,
            "signature '%s' has no outputs: name the tensors to compute with --output-node",
            signature->name);
  return NULL;
}

static bool check_differs(Command *command, const char *path, const char *source) {
  return !source || !is_same_file(path, same_text(source, "-") ? "/dev/stdin" : source) ||
         FAIL(&command->error, CODE_INVALID_ARGUMENT,
              "writing '%s' would replace the input '%s': choose another name", path, source);
}

bool command_may_write(Command *command, const char *path) {
  if (!path) return true;
  const Arguments *arguments = &command->arguments;
  const char *main_file = path_join(&command->arena, arguments->model, "saved_model.pb");
  if (!main_file) return out_of_memory(&command->error);
  bool ok = check_differs(command, path, arguments->model) &&
            check_differs(command, path, main_file) &&
            check_differs(command, path, arguments->labels);
  for (int i = 0; ok && i < arguments->inputs.count; i++) {
    const char *word = arguments->inputs.items[i], *equals = strchr(word, '=');
    ok =
        check_differs(command, path, word) && (!equals || check_differs(command, path, equals + 1));
  }
  return ok;
}

static Quantity quantity_text(double amount, const char *const units[4]) {
  int unit = 0;
  for (; unit < 3 && amount >= 999.5; unit++) amount /= 1000;
  const int decimals = unit == 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
  Quantity quantity;
  snprintf(quantity.text, sizeof quantity.text, "%.*f %s", decimals, amount, units[unit]);
  return quantity;
}

Quantity duration_text(double nanoseconds) {
  return quantity_text(nanoseconds, (const char *const[]){"ns", "us", "ms", "s"});
}

Quantity size_text(int64_t bytes) {
  return quantity_text((double)bytes, (const char *const[]){"bytes", "kB", "MB", "GB"});
}

static void show_print(void *context, LogKind kind, Bytes printed) {
  (void)kind;
  Text text = {0};
  for (const char *line = printed.data, *end = line + printed.size; line < end;) {
    const char *line_end = memchr(line, '\n', (size_t)(end - line));
    text_append_printable(&text, (Bytes){line, (size_t)((line_end ? line_end : end) - line)});
    if (line_end) text_append(&text, bytes_of("\n"));
    line = line_end ? line_end + 1 : end;
  }
  if (!text.failed) log_to_streams(context, LOG_INFO, (Bytes){text.data, text.size});
  text_free(&text);
}

void command_set_up(const Command *command) {
  static Interrupt time_out;
  time_out = no_interrupt;
  time_out.deadline = deadline_after((int64_t)ceil(command->arguments.timeout * 1e9));
  current_interrupt = &time_out;
  if (command->arguments.memory) mem_set_budget(command->arguments.memory);
  log_set_receiver(show_print, NULL);
}
