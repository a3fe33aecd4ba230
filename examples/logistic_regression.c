// Logistic regression as a graph: placeholders, variables, a session and gradient descent. It
// learns on which side of the line 2x - 3y + 0.55 = 0 a point lies.
#include <beck/beck.h>
#include <stdio.h>

enum { SIDE = 20, POINTS = SIDE * SIDE, STEPS = 500 };

int main(void) {
  float points[POINTS][2], sides[POINTS];
  for (int i = 0; i < POINTS; i++) {
    const int row = i / SIDE, column = i % SIDE;
    points[i][0] = (float)column * 2 / SIDE - 1;
    points[i][1] = (float)row * 2 / SIDE - 1;
    sides[i] = (float)(2 * points[i][0] - 3 * points[i][1] + 0.55F > 0);
  }

  const beck_scope s = beck_scope_open(NULL);
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph);
  const beck_tensor x = beck_input(g, "x", BECK_FLOAT32, BECK_SHAPE(-1, 2));
  const beck_tensor y = beck_input(g, "y", BECK_FLOAT32, BECK_SHAPE(-1, 1));
  const beck_variable weights =
      beck_variable_create(g, "weights", beck_zeros(g, BECK_FLOAT32, BECK_SHAPE(2, 1)));
  const beck_variable bias =
      beck_variable_create(g, "bias", beck_zeros(g, BECK_FLOAT32, BECK_SHAPE(1)));
  const beck_tensor logits =
      beck_add(g, beck_matmul(g, x, beck_variable_read(g, weights)), beck_variable_read(g, bias));
  const beck_tensor loss = beck_loss(g, "binary_crossentropy(from_logits=true)", y, logits);
  const beck_node descend =
      beck_minimize(g, beck_optimizer_create(s, "SGD(1)"), loss, BECK_VARIABLE_LIST(weights, bias));

  const beck_session session = beck_session_create(s, graph, NULL);
  beck_session_initialize(s, session);
  const beck_runner runner = beck_runner_create(s, session);
  beck_runner_feed(
      s, runner, x,
      beck_tensor_create(s, BECK_FLOAT32, BECK_SHAPE(POINTS, 2), points, sizeof points));
  beck_runner_feed(s, runner, y,
                   beck_tensor_create(s, BECK_FLOAT32, BECK_SHAPE(POINTS, 1), sides, sizeof sides));
  beck_runner_fetch(s, runner, loss);
  beck_runner_target(s, runner, descend);
  for (int step = 0; step <= STEPS && !beck_failed(s); step++) {
    beck_tensor value;
    beck_runner_run(s, runner, &value, 1);
    if (step % 100 == 0) printf("step=%d loss=%.4f\n", step, beck_tensor_real(s, value, 0));
    beck_close(value);
  }
  beck_print(s, beck_session_fetch(s, session, beck_variable_read(g, weights)));
  beck_print(s, beck_session_fetch(s, session, beck_variable_read(g, bias)));

  const bool has_failed = beck_failed(s);
  if (has_failed) fprintf(stderr, "%s\n", beck_error_message(s));
  beck_scope_close(s);
  return has_failed;
}
