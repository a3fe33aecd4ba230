// The headers and their macros serve C++11, and the archive links on its own.
#include <beck/beck.h>

// The engine has a function of this name, which must not clash with a program's.
extern "C" int graph_create() { return 0; }

int main() {
  const beck_scope s = beck_scope_open(nullptr);
  const beck_tensor x = BECK_TENSOR(s, BECK_FLOAT32, BECK_SHAPE(2, 2), 1, 2, 3, 4);
  const beck_body gram = [](beck_scope inner, const beck_tensor *inputs, beck_tensor *outputs,
                            void *) {
    outputs[0] = beck_matmul_with(inner, inputs[0], inputs[0],
                                  BECK_ATTRS(beck_bool_attr("transpose_b", true)));
  };
  const beck_function function =
      beck_function_define(s, "gram", gram, nullptr, BECK_SPECS({BECK_FLOAT32, BECK_ANY_SHAPE}), 1);
  beck_tensor results[1];
  beck_function_call(s, function, BECK_LIST(beck_concat(s, BECK_LIST(x, x), 1)), BECK_ALL(results));
  const int64_t total = beck_tensor_int(s, beck_sum(s, results[0], BECK_INTS(s, 0, 1)), 0);
  beck_scope_close(s);
  return total == 2 * (5 + 11 + 11 + 25) ? graph_create() : 1;
}
