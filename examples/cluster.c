// Data-parallel training on a cluster of TensorFlow servers: two workers each take half of the
// samples, and a parameter server holds the weights and applies the mean of their gradients. For
// comparison, the same network is first trained in this process. docs/engines.md has the details.
//
// Usage: cluster grpc://HOST:PORT [LIBTENSORFLOW]
#include <beck/beck.h>
#include <stdio.h>

enum { SIDE = 16, POINTS = SIDE * SIDE, UNITS = 8, WEIGHTS = 4, WORKERS = 2, STEPS = 200 };

// The task is to tell whether a point of a grid lies in a circle.
static float points[POINTS][2], inside[POINTS];

static void fill_grid(void) {
  for (int i = 0; i < POINTS; i++) {
    const int row = i / SIDE, column = i % SIDE;
    const float x = points[i][0] = (float)column * 2 / SIDE - 1;
    const float y = points[i][1] = (float)row * 2 / SIDE - 1;
    inside[i] = (float)((x - 0.1F) * (x - 0.1F) + (y - 0.2F) * (y - 0.2F) < 0.4F);
  }
}

static beck_variable add_weight(beck_scope g, const char *name, int rows, int columns) {
  const beck_tensor count =
      beck_range(g, beck_scalar(g, 1), beck_scalar(g, rows * columns + 1), beck_scalar(g, 1));
  const beck_tensor scattered = beck_sin(g, beck_square(g, count));
  return beck_variable_create(g, name, beck_reshape(g, scattered, BECK_INTS(g, rows, columns)));
}

static beck_tensor dense(beck_scope g, beck_tensor x, const beck_variable *weights) {
  return beck_add(g, beck_matmul(g, x, beck_variable_read(g, weights[0])),
                  beck_variable_read(g, weights[1]));
}

static beck_tensor add_loss(beck_scope g, const beck_variable *weights, int first, int count) {
  const beck_tensor x = beck_tensor_create(g, BECK_FLOAT32, BECK_SHAPE(count, 2), points[first],
                                           (size_t)count * sizeof *points);
  const beck_tensor y = beck_tensor_create(g, BECK_FLOAT32, BECK_SHAPE(count, 1), &inside[first],
                                           (size_t)count * sizeof *inside);
  const beck_tensor logits = dense(g, beck_tanh(g, dense(g, x, weights)), weights + 2);
  return beck_loss(g, "binary_crossentropy(from_logits=true)", y, logits);
}

static beck_tensor mean_of(beck_scope g, const beck_tensor *values, int count) {
  return beck_mul(g, beck_add_n(g, values, count), beck_scalar(g, 1.0 / count));
}

// Gives the last loss. The native engine ignores the devices.
static double train(beck_scope s, int worker_count, const beck_session_options *options) {
  const beck_graph graph = beck_graph_create(s);
  const beck_scope g = beck_graph_scope(s, graph), server = beck_on_device(g, "/job:ps/task:0");
  beck_variable weights[WEIGHTS];
  weights[0] = add_weight(server, "hidden/kernel", 2, UNITS);
  weights[1] = add_weight(server, "hidden/bias", 1, UNITS);
  weights[2] = add_weight(server, "output/kernel", UNITS, 1);
  weights[3] = add_weight(server, "output/bias", 1, 1);

  beck_tensor losses[WORKERS], shares[WEIGHTS][WORKERS], gradients[WEIGHTS];
  for (int task = 0; task < worker_count; task++) {
    char device[32];
    snprintf(device, sizeof device, "/job:worker/task:%d", task);
    const beck_scope worker = beck_on_device(g, device);
    losses[task] = add_loss(worker, weights, task * POINTS / worker_count, POINTS / worker_count);
    beck_variable_gradients(worker, losses[task], weights, WEIGHTS, gradients);
    for (int i = 0; i < WEIGHTS; i++) shares[i][task] = gradients[i];
  }
  for (int i = 0; i < WEIGHTS; i++) gradients[i] = mean_of(server, shares[i], worker_count);
  const beck_node step = beck_optimizer_apply(server, beck_optimizer_create(s, "Adam(0.1)"),
                                              weights, gradients, NULL, WEIGHTS);
  const beck_tensor loss = mean_of(server, losses, worker_count);

  const beck_session session = beck_session_create(s, graph, options);
  beck_session_initialize(s, session);
  for (int i = 0; i < STEPS; i++) beck_session_run(s, session, step);
  return beck_tensor_real(s, beck_session_fetch(s, session, loss), 0);
}

int main(int count, char **words) {
  if (count < 2 || count > 3) {
    fputs("Usage: cluster grpc://HOST:PORT [LIBTENSORFLOW]\n", stderr);
    return 2;
  }
  fill_grid();
  const beck_scope s = beck_scope_open(NULL);
  const beck_session_options cluster = {.target = words[1],
                                        .engine = count > 2 ? words[2] : "libtensorflow"};
  const double alone = train(s, 1, NULL), together = train(s, WORKERS, &cluster);
  const bool has_failed = beck_failed(s);
  if (has_failed) {
    fprintf(stderr, "%s\n", beck_error_message(s));
  } else {
    printf("one process: loss=%.6f\ntwo workers: loss=%.6f\n", alone, together);
  }
  beck_scope_close(s);
  return has_failed;
}
