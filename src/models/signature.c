// Checks the inputs of a signature, and runs it.
#include "models/signature.h"

static void append_ports(Error *error, const char *role, Ports ports) {
  error_append(error, ports.count ? "; its %ss are" : "; it has no %ss", role);
  for (int i = 0; i < ports.count; i++) {
    const Port *port = &ports.items[i];
    error_append(error, "%s '%s' (%s %s)", i ? "," : "", port->name, dtype_name(port->type),
                 shape_text(&port->shape).text);
  }
}

static int find_port(const Signature *signature, Ports ports, const char *role, const char *name,
                     Error *error) {
  for (int i = 0; i < ports.count; i++) {
    if (same_text(ports.items[i].name, name)) return i;
  }
  for (int i = 0; i < ports.count; i++) {
    if (same_text(ports.items[i].tensor_name, name)) return i;
  }
  error_set(error, CODE_NOT_FOUND, "signature '%s' has no %s '%s'", signature->name, role, name);
  append_ports(error, role, ports);
  return -1;
}

int signature_find_input(const Signature *signature, const char *name, Error *error) {
  return find_port(signature, signature->inputs, "input", name, error);
}

int signature_find_output(const Signature *signature, const char *name, Error *error) {
  return find_port(signature, signature->outputs, "output", name, error);
}

// NULL places stand for all the ports.
static bool find_values(Graph *graph, Ports ports, const int *places, int count, Arena *arena,
                        Values *values, Error *error) {
  Value *found = ARENA_NEW(arena, Value, count);
  bool ok = found || out_of_memory(error);
  mutex_lock(&graph->lock);
  for (int i = 0; ok && i < count; i++) {
    ok = graph_find_value(graph, ports.items[places ? places[i] : i].tensor_name, &found[i], error);
  }
  mutex_unlock(&graph->lock);
  *values = (Values){found, count};
  return ok;
}

bool signature_endpoints(const Signature *signature, const int *outputs, int output_count,
                         Arena *arena, Endpoints *endpoints, Error *error) {
  Graph *graph = ((const BoundSignature *)signature)->graph;
  const Ports inputs = signature->inputs;
  *endpoints = (Endpoints){0};
  return find_values(graph, inputs, NULL, inputs.count, arena, &endpoints->feeds, error) &&
         find_values(graph, signature->outputs, outputs, output_count, arena, &endpoints->fetches,
                     error);
}

Program *signature_program_for(const Signature *signature, const int *outputs, int output_count,
                               Error *error) {
  const BoundSignature *bound = (const BoundSignature *)signature;
  Value buffer[32];
  Arena arena = arena_over(buffer, sizeof buffer);
  Endpoints endpoints;
  const bool ok = signature_endpoints(signature, outputs, output_count, &arena, &endpoints, error);
  Program *program = ok ? session_program(bound->session, &endpoints, error) : NULL;
  arena_free(&arena);
  return program;
}

Program *signature_program(const Signature *signature, Error *error) {
  BoundSignature *bound = (BoundSignature *)signature;
  Program *program = atomic_load_explicit(&bound->program, memory_order_acquire);
  if (program) return program;
  program = signature_program_for(signature, NULL, signature->outputs.count, error);
  if (program) atomic_store_explicit(&bound->program, program, memory_order_release);
  return program;
}

static bool refuse_input(const Port *port, const Tensor *input, Error *error) {
  error_set(error, CODE_INVALID_ARGUMENT, "input '%s' must be %s %s, but is ", port->name,
            dtype_name(port->type), shape_text(&port->shape).text);
  if (!input) {
    error_append(error, "missing");
    return false;
  }
  error_append(error, "%s %s", dtype_name(input->type), shape_text(&input->shape).text);
  if (port->shape.rank == input->shape.rank + 1) {
    Shape batch = SHAPE(1);
    for (int i = 0; i < input->shape.rank; i++) batch.dims[batch.rank++] = input->shape.dims[i];
    if (shapes_compatible(&port->shape, &batch)) {
      error_append(error, "; a batch of one has shape %s", shape_text(&batch).text);
    }
  }
  return false;
}

bool signature_check_inputs(const Signature *signature, const Tensor *const *inputs, Error *error) {
  for (int i = 0; i < signature->inputs.count; i++) {
    const Port *port = &signature->inputs.items[i];
    const Tensor *input = inputs[i];
    if (!input || (input->type != port->type && port->type != DT_INVALID) ||
        !shapes_compatible(&port->shape, &input->shape)) {
      return refuse_input(port, input, error);
    }
  }
  return true;
}

bool signature_run(const Signature *signature, const Tensor *const *inputs, Tensor *outputs,
                   const RunOptions *options, Error *error) {
  Program *program = signature_program(signature, error);
  return program && signature_check_inputs(signature, inputs, error) &&
         program_run(program, inputs, outputs, options, error);
}

static bool prepare_with(const Signature *signature, Program *program, const Tensor *const *inputs,
                         Arena *arena, Error *error) {
  const int count = signature->inputs.count;
  Tensor *samples = ARENA_NEW(arena, Tensor, count + signature->outputs.count);
  const Tensor **assumed = ARENA_NEW(arena, const Tensor *, count);
  if (!samples || !assumed) return out_of_memory(error);
  for (int i = 0; !inputs && i < count; i++) {
    const Port *port = &signature->inputs.items[i];
    samples[i] = (Tensor){.type = port->type, .shape = port->shape};
    if (port->shape.rank > 0 && port->shape.dims[0] == UNKNOWN) samples[i].shape.dims[0] = 1;
    if (!shape_is_known(&samples[i].shape)) return true;
    assumed[i] = &samples[i];
  }
  if (!inputs) inputs = assumed;
  return signature_check_inputs(signature, inputs, error) &&
         program_prepare(program, inputs, samples + count, error);
}

bool signature_prepare(const Signature *signature, const Tensor *const *inputs, Error *error) {
  Program *program = signature_program(signature, error);
  Arena arena = {0};
  const bool ok = program && prepare_with(signature, program, inputs, &arena, error);
  arena_free(&arena);
  return ok;
}
