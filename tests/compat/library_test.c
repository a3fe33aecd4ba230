// The drop-in's files, as a program that loads them sees them.
#include <dlfcn.h>

#include "support/test.h"

static void assert_is_drop_in(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) FAIL_TEST("%s", dlerror());
  assert_non_null(dlvsym(library, "TF_SessionRun", "VERS_1.0"));
  assert_non_null(dlvsym(library, "TFE_Execute", "VERS_1.0"));
  assert_null(dlsym(library, "graph_import"));
  assert_null(dlsym(library, "pb__graph_def__descriptor"));
  void *by_soname = dlopen("libtensorflow.so.2", RTLD_NOW | RTLD_NOLOAD);
  assert_non_null(by_soname);
  dlclose(by_soname);
  dlclose(library);
}

static void each_name_leads_to_the_abi_alone(void **state) {
  assert_is_drop_in(BUILD_DIR "/compat/libtensorflow.so.2");
  assert_is_drop_in(BUILD_DIR "/compat/libtensorflow.so");
  assert_is_drop_in(BUILD_DIR "/compat/libtensorflow_framework.so.2");
}

TEST_MAIN(cmocka_unit_test(each_name_leads_to_the_abi_alone))
