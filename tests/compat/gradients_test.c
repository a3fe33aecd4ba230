// TF_AddGradients.
#include "compat/client.h"
#include "formats/tensor_file.h"

static void gradients_get_a_name_scope_of_their_own(void **state) {
  TF_Graph *graph = TF_NewGraph();
  TF_Output x = placeholder(graph, "x"), y = binary(graph, "Mul", "y", x, x), dx;
  TF_Output seed = constant(graph, "seed", 10);
  TF_AddGradients(graph, &y, 1, &x, 1, NULL, status, &dx);
  assert_float(evaluate(graph, x, 3, dx), 6);
  assert_contains(TF_OperationName(dx.node), "gradients/");
  TF_AddGradients(graph, &y, 1, &x, 1, &seed, status, &dx);
  assert_float(evaluate(graph, x, 3, dx), 60);
  assert_contains(TF_OperationName(dx.node), "gradients_1/");
  TF_AddGradientsWithPrefix(graph, "mine", &y, 1, &x, 1, NULL, status, &dx);
  assert_contains(TF_OperationName(dx.node), "mine/");
  TF_AddGradientsWithPrefix(graph, "mine", &y, 1, &x, 1, NULL, status, &dx);
  assert_code(CODE_INVALID_ARGUMENT);
  TF_AddGradients(graph, &y, 1, &seed, 1, NULL, status, &dx);
  assert_contains(TF_Message(status), "not connected to 'seed'");
  TF_DeleteGraph(graph);
}

static void a_loaded_model_has_tensorflows_gradients_in_each_branch(void **state) {
  TF_Graph *graph = TF_NewGraph();
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session =
      TF_LoadSessionFromSavedModel(options, NULL, SOURCE_DIR "/tests/fixtures/branches",
                                   &(const char *){"serve"}, 1, graph, NULL, status);
  assert_code(CODE_OK);
  const char *const names[] = {"serving_default_x", "first", "first_bias", "second", "second_bias"};
  TF_Output xs[5], dxs[5], y = {TF_GraphOperationByName(graph, "StatefulPartitionedCall"), 0};
  for (int i = 0; i < 5; i++) xs[i] = (TF_Output){TF_GraphOperationByName(graph, names[i]), 0};
  TF_AddGradients(graph, &y, 1, xs, 5, NULL, status, dxs);
  assert_code(CODE_OK);
  Tensor expected;
  assert_ok(
      tensor_file_load(SOURCE_DIR "/tests/fixtures/branches/gradients.npy", &expected, status),
      status);
  const float *next = expected.data, values[] = {0.5F, -0.25F, 1, 0.75F, 0.5F, -0.5F};
  for (int sign = 1; sign >= -1; sign -= 2) {
    TF_Tensor *x = TF_AllocateTensor(DT_FLOAT, (int64_t[]){2, 3}, 2, sizeof values), *gradients[5];
    for (int i = 0; i < 6; i++) ((float *)TF_TensorData(x))[i] = values[i] * (float)sign;
    TF_SessionRun(session, NULL, xs, &x, 1, dxs, gradients, 5, NULL, 0, NULL, status);
    assert_code(CODE_OK);
    for (int i = 0; i < 5; i++) {
      const float *actual = TF_TensorData(gradients[i]);
      for (int j = 0; j < TF_TensorElementCount(gradients[i]); j++)
        assert_float_equal(actual[j], *next++, 1e-5);
      TF_DeleteTensor(gradients[i]);
    }
    TF_DeleteTensor(x);
  }
  assert_int_equal(next - (const float *)expected.data, tensor_count(&expected));
  tensor_release(&expected);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
}

TEST_MAIN(cmocka_unit_test(gradients_get_a_name_scope_of_their_own),
          cmocka_unit_test(a_loaded_model_has_tensorflows_gradients_in_each_branch))
