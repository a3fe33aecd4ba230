// Scopes, handles and errors.
#include "api/checks.h"

static void closing_a_scope_frees_all_that_it_owns(void **state) {
  beck_scope s = beck_scope_open(NULL);
  beck_model model = beck_model_load(s, DIGITS "/model", NULL);
  beck_tensor scores = beck_model_call(s, model, beck_tensor_load(s, DIGITS "/seven.npy"));
  beck_tensor digit = beck_argmax(s, scores, -1);
  assert_int_equal(live_handles(), 5);
  assert_prints(s, digit, "int64 [1] = [7]");
  beck_scope_close(s);
  assert_int_equal(live_handles(), 0);
  assert_int_equal(beck_error_code(s), BECK_INVALID_HANDLE);
  beck_error_clear(s);
  assert_true(beck_failed(s));
}

static void a_stale_handle_never_reads_a_newer_tensor(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor old =
      beck_model_call(s, dense_model(s, 2, 1, 1), beck_ones(s, BECK_FLOAT32, BECK_SHAPE(1, 2)));
  beck_close(old);
  for (int i = 0; i < 1000; i++) {
    beck_scalar(s, i);
    assert_null(beck_tensor_data(s, old, BECK_FLOAT32));
    assert_error(s, BECK_INVALID_HANDLE, "the tensor has been closed");
  }
}

static void foreign_handles_are_refused(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor tensor = beck_scalar(s, 1);
  beck_model_call(s, (beck_model){tensor.id}, tensor);
  assert_error(s, BECK_INVALID_HANDLE, "a tensor was given for a model");
  beck_neg(s, (beck_tensor){0});
  assert_error(s, BECK_INVALID_HANDLE, "never set");
  for (int bit = 10; bit < 64; bit++) {
    const beck_tensor wild = {tensor.id ^ 1ULL << bit};
    beck_close(wild);
    beck_tensor_count(s, wild);
    assert_error(s, BECK_INVALID_HANDLE, "invalid handle");
  }
  assert_true(beck_failed((beck_scope){tensor.id}));
  beck_model_cancel((beck_model){tensor.id});
  assert_int_equal(beck_tensor_int(s, tensor, 0), 1);
}

static void things_close_twice_in_any_order(void **state) {
  for (int order = 0; order < 24; order++) {
    const beck_scope s = beck_scope_open(NULL);
    const beck_tensor tensor = beck_scalar(s, 1);
    uint64_t ids[] = {s.id, dense_model(s, 2, 2, 1).id, beck_variable_create(s, "v", tensor).id,
                      tensor.id};
    assert_fine(s);
    for (int left = 4, choices = order; left > 0; choices /= left--) {
      beck_close_id(ids[choices % left]);
      beck_close_id(ids[choices % left]);
      ids[choices % left] = ids[left - 1];
    }
    assert_int_equal(live_handles(), 0);
  }
}

static void an_error_sticks_until_it_is_cleared(void **state) {
  const beck_scope s = scope_of(state), inner = beck_scope_nest(s), other = beck_scope_open(NULL);
  const beck_tensor x = beck_scalar(s, 1);
  beck_fail(inner, BECK_ABORTED, "100% mine");
  beck_scope_close(inner);
  assert_int_equal(beck_add(s, x, x).id, 0);
  beck_tensor_load(s, "missing.npy");
  assert_false(beck_failed(other));
  beck_close(x);
  assert_int_equal(live_handles(), 2);
  assert_error(s, BECK_ABORTED, "100% mine");
  assert_string_equal(beck_error_message(s), "");
  beck_scope_close(other);
}

static void handles_move_detach_and_are_shared(void **state) {
  const beck_scope s = scope_of(state), other = beck_scope_open(NULL);
  const beck_tensor moved = beck_int(other, 1), detached = beck_int(other, 2),
                    left = beck_int(other, 3);
  const beck_tensor shared = beck_tensor_share(s, left);
  for (int i = 0; i < 100; i++) beck_move(i % 2 ? s : other, moved);
  beck_detach(other, detached);
  beck_scope_close(other);
  assert_prints(s, beck_pack(s, BECK_LIST(moved, detached, shared)), "int32 [3] = [1, 2, 3]");
  beck_tensor_count(s, left);
  assert_error(s, BECK_INVALID_HANDLE, "closed");
  beck_move(s, detached);
  beck_move(beck_scope_nest(s), s);
  assert_error(s, BECK_INVALID_ARGUMENT, "a scope cannot change its owner");
}

static void a_scope_keeps_track_while_its_handles_come_and_go(void **state) {
  const beck_scope s = scope_of(state), inner = beck_scope_nest(s);
  for (int i = 0; i < 9000; i++) {
    const beck_tensor tensor = beck_int(inner, i);
    if (i % 3 == 0) beck_close(tensor);
    if (i % 3 == 1) beck_move(s, tensor);
  }
  assert_int_equal(live_handles(), 2 + 6000);
  beck_scope_close(inner);
  assert_int_equal(live_handles(), 1 + 3000);
}

static void scopes_nest_deeply(void **state) {
  beck_scope scope = scope_of(state);
  for (int i = 0; i < 200000; i++) scope = beck_scope_nest(scope);
  assert_int_equal(live_handles(), 200001);
}

static void count_release(void *data, size_t size, void *count) { ++*(int *)count; }

static void a_lease_outlives_its_tensor(void **state) {
  const beck_scope s = scope_of(state);
  int32_t values[] = {1, 2, 3, 4};
  int releases = 0;
  const beck_tensor tensor = beck_tensor_wrap(s, BECK_INT32, BECK_SHAPE(4), values, sizeof values,
                                              count_release, &releases);
  const beck_lease lease = beck_tensor_lease(s, tensor, BECK_INT32);
  const beck_tensor view = beck_reshape(s, tensor, BECK_INTS(s, 1, 4));
  beck_close(tensor);
  assert_ptr_equal(lease.data, values);
  assert_int_equal(lease.size, sizeof values);
  assert_int_equal(releases, 0);
  beck_close(lease);
  assert_int_equal(releases, 1);
  values[0] = 9;
  assert_prints(s, view, "int32 [1,4] =\n[[1, 2, 3, 4]]");
  beck_tensor_wrap(s, BECK_INT32, BECK_SHAPE(1), (char *)values + 1, 4, count_release, &releases);
  assert_error(s, BECK_INVALID_ARGUMENT, "aligned to 4 bytes");
  assert_int_equal(releases, 2);
}

static void buffers_are_viewed_copied_and_leased(void **state) {
  const beck_scope s = scope_of(state);
  const beck_buffer buffer = beck_buffer_create(s, "a\0b", 3);
  char copy[4] = "xxxx";
  assert_int_equal(beck_buffer_read(s, buffer, copy, sizeof copy), 3);
  assert_memory_equal(copy, "a\0bx", 4);
  beck_buffer_read(s, buffer, copy, 2);
  assert_error(s, BECK_INVALID_ARGUMENT, "has 3 bytes, but the room given is 2");
  const beck_lease lease = beck_buffer_lease(s, buffer);
  assert_ptr_equal(lease.data, beck_buffer_view(s, buffer).data);
  beck_close(buffer);
  assert_memory_equal(lease.data, "a\0b", 3);
}

static void live_handles_are_listed(void **state) {
  const beck_scope s = scope_of(state);
  const beck_tensor leaked = beck_zeros(s, BECK_FLOAT32, BECK_SHAPE(2, 3));
  beck_handle_info handles[2];
  assert_int_equal(beck_live_handles(BECK_ALL(handles)), 2);
  const beck_handle_info *found = &handles[handles[1].id == leaked.id];
  assert_int_equal(found->id, leaked.id);
  assert_int_equal(found->owner.id, s.id);
  assert_string_equal(found->kind, "tensor");
  assert_string_equal(found->description, "float32 [2,3]");
}

TEST_MAIN(cmocka_unit_test(closing_a_scope_frees_all_that_it_owns),
          SCOPED(a_stale_handle_never_reads_a_newer_tensor), SCOPED(foreign_handles_are_refused),
          cmocka_unit_test(things_close_twice_in_any_order),
          SCOPED(an_error_sticks_until_it_is_cleared), SCOPED(handles_move_detach_and_are_shared),
          SCOPED(a_scope_keeps_track_while_its_handles_come_and_go),
          SCOPED(a_lease_outlives_its_tensor), SCOPED(buffers_are_viewed_copied_and_leased),
          SCOPED(live_handles_are_listed), SCOPED(scopes_nest_deeply))
