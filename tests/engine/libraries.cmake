# The libraries and programs that the tests of engines load.
add_library(old_tensorflow MODULE engine/old_tensorflow.c)
add_dependencies(engine_library_test old_tensorflow tensorflow beck_shared beck)

# The drop-in only lends its name here: the real library has been loaded under it by the time that
# this one is.
add_library(triple_op MODULE engine/triple_op.c)
target_link_libraries(triple_op PRIVATE tensorflow_framework)
target_link_options(triple_op PRIVATE LINKER:--no-as-needed)
add_dependencies(engine_libtensorflow_test triple_op tensorflow beck)

add_dependencies(engine_cluster_test examples_cluster)
