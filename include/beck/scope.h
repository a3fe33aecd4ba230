// Scopes own handles and hold errors.
#pragma once

#include <beck/types.h>

// A zeroed one gives the defaults.
typedef struct {
  int threads;  // The most that an eager op may use. 0 stands for all that the process may use.
  const char *engine, *device;  // These three are explained in <beck/engine.h>.
  beck_bytes config;
} beck_scope_options;

// Opens an eager scope with an error of its own. Each thread opens one. `options` may be NULL.
BECK_API beck_scope beck_scope_open(const beck_scope_options *options);

// Opens a scope that `outer` owns, for handles that should go sooner. It works as `outer` does, and
// the two share their error, so closing it loses none.
BECK_API beck_scope beck_scope_nest(beck_scope outer);

// Closes the scope and all that it owns.
BECK_API void beck_scope_close(beck_scope scope);

// Closes a handle of any kind early. Calls that are using it finish first, and what was made from
// it stays valid. Closing again does nothing.
#define beck_close(handle) beck_close_id((handle).id)
BECK_API void beck_close_id(uint64_t id);

// Makes `scope` the owner of a handle of any kind but a scope. The handle keeps its value.
#define beck_move(scope, handle) beck_move_id(scope, (handle).id)
BECK_API void beck_move_id(beck_scope scope, uint64_t id);

// Leaves such a handle with no owner: it stays open until it is closed or moved.
#define beck_detach(scope, handle) beck_detach_id(scope, (handle).id)
BECK_API void beck_detach_id(beck_scope scope, uint64_t id);

// Each gives `scope` a handle of its own to the same object, which lives until all are closed.
BECK_API beck_tensor beck_tensor_share(beck_scope scope, beck_tensor tensor);
BECK_API beck_buffer beck_buffer_share(beck_scope scope, beck_buffer buffer);
BECK_API beck_model beck_model_share(beck_scope scope, beck_model model);
BECK_API beck_variable beck_variable_share(beck_scope scope, beck_variable variable);
BECK_API beck_function beck_function_share(beck_scope scope, beck_function function);
BECK_API beck_graph beck_graph_share(beck_scope scope, beck_graph graph);
BECK_API beck_node beck_node_share(beck_scope scope, beck_node node);
BECK_API beck_session beck_session_share(beck_scope scope, beck_session session);
BECK_API beck_network beck_network_share(beck_scope scope, beck_network network);

// From any thread: gives the scope the error BECK_CANCELLED, which stops its call that is under
// way, be that a load, a run, a loop or a fit. Other scopes' calls go on.
BECK_API void beck_scope_cancel(beck_scope scope);

// Each later call in the scope, and in those that share its error, fails with
// BECK_DEADLINE_EXCEEDED once it has taken this long. 0 stands for no time-out.
BECK_API void beck_scope_set_timeout(beck_scope scope, double seconds);

// TensorFlow's status codes, and one more.
typedef enum {
  BECK_OK = 0,
  BECK_CANCELLED = 1,
  BECK_UNKNOWN_ERROR = 2,
  BECK_INVALID_ARGUMENT = 3,
  BECK_DEADLINE_EXCEEDED = 4,
  BECK_NOT_FOUND = 5,
  BECK_ALREADY_EXISTS = 6,
  BECK_PERMISSION_DENIED = 7,
  BECK_RESOURCE_EXHAUSTED = 8,
  BECK_FAILED_PRECONDITION = 9,
  BECK_ABORTED = 10,
  BECK_OUT_OF_RANGE = 11,
  BECK_UNIMPLEMENTED = 12,
  BECK_INTERNAL = 13,
  BECK_UNAVAILABLE = 14,
  BECK_DATA_LOSS = 15,
  BECK_INVALID_HANDLE = 100
} beck_code;

// A scope that is closed, or that could not be opened, counts as failed.
BECK_API bool beck_failed(beck_scope scope);
BECK_API beck_code beck_error_code(beck_scope scope);

// Never NULL. It is valid until the error is cleared or the scope is closed.
BECK_API const char *beck_error_message(beck_scope scope);

BECK_API void beck_error_clear(beck_scope scope);

// Sets an error of your own, unless the scope has one: the way for a callback to fail.
BECK_API void beck_fail(beck_scope scope, beck_code code, const char *message);

typedef struct {
  uint64_t id;
  beck_scope owner;      // Zeroed when it has none.
  const char *kind;      // "tensor", "model" and so on.
  char description[80];  // Such as "float32 [2,3]".
} beck_handle_info;

// Counts the process's open handles, and describes up to `capacity` of them: for finding a leak.
BECK_API int beck_live_handles(beck_handle_info *handles, int capacity);
