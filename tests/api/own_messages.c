// A program with protocol buffers of its own, which also runs a model.
#include <beck/beck.h>

#include "own_messages.pb-c.h"

int main(int count, char **arguments) {
  Pb__GraphDef *own = pb__graph_def__unpack(NULL, 2, (const uint8_t *)"\x08\x2a");
  const bool own_is_right = own && own->answer == 42;
  pb__graph_def__free_unpacked(own, NULL);
  const beck_scope s = beck_scope_open(NULL);
  const beck_tensor scores =
      beck_model_call(s, beck_model_load(s, count == 3 ? arguments[1] : "", NULL),
                      beck_tensor_load(s, arguments[count - 1]));
  const int64_t digit = beck_tensor_int(s, beck_argmax(s, scores, -1), 0);
  beck_scope_close(s);
  return !own_is_right || digit != 7;
}
