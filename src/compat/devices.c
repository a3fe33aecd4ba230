// Devices, of which there is one.

#include "base/c_locale.h"
#include "base/macros.h"
#include "compat/internal.h"

struct TF_DeviceList {
  int count;
};

// What TensorFlow reports for a processor, whatever the machine has.
enum { NOMINAL_MEMORY = 256 << 20 };

// A name is parts such as "job:localhost" and "device:CPU:0" between slashes, and may omit any.
bool device_check(const char *name, Error *error) {
  static const char *const parts[] = {
      "",      "job:localhost", "replica:0",  "task:0",       "cpu",
      "cpu:0", "cpu:*",         "device:cpu", "device:cpu:0", "device:cpu:*"};
  for (const char *part = name; part && *part;) {
    const size_t length = strcspn(part, "/");
    bool fits = false;
    for (int i = 0; i < COUNT_OF(parts); i++) {
      fits |= equal_ignoring_case((Bytes){part, length}, bytes_of(parts[i]));
    }
    if (!fits) {
      return FAIL(error, CODE_INVALID_ARGUMENT, "there is no device '%s', only " CPU_DEVICE_NAME,
                  name);
    }
    part += length + (part[length] == '/');
  }
  return true;
}

bool device_check_spelling(const char *name, Error *error) {
  static const char *const starts[] = {
      "/job:", "/replica:", "/task:", "/device:", "/cpu:", "/gpu:"};
  for (const char *part = name; part && *part && !same_text(part, "/");
       part = strchr(part + 1, '/')) {
    bool fits = false;
    for (int i = 0; i < COUNT_OF(starts); i++) {
      fits |= strncasecmp(part, starts[i], strlen(starts[i])) == 0;
    }
    if (!fits) {
      return FAIL(error, CODE_INVALID_ARGUMENT,
                  "'%s' is not the name of a device, such as " CPU_DEVICE_NAME, name);
    }
  }
  return true;
}

static TF_DeviceList *list_devices(TF_Status *status) {
  TF_DeviceList *list = MEM_NEW(TF_DeviceList, 1);
  if (!list) return out_of_memory(status), NULL;
  list->count = 1;
  return list;
}

TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, session, NULL);
  return list_devices(status);
}

TF_DeviceList *TFE_ContextListDevices(TFE_Context *context, TF_Status *status) {
  REQUIRE_ARGUMENTS(status, context, NULL);
  return list_devices(status);
}

void TF_DeleteDeviceList(TF_DeviceList *list) { mem_free(list); }

int TF_DeviceListCount(const TF_DeviceList *list) { return list ? list->count : 0; }

static bool check_index(const TF_DeviceList *list, int index, TF_Status *status) {
  error_clear(status);
  return (list && index >= 0 && index < list->count) ||
         FAIL(status, CODE_INVALID_ARGUMENT, "the list has no device %d", index);
}

const char *TF_DeviceListName(const TF_DeviceList *list, int index, TF_Status *status) {
  return check_index(list, index, status) ? CPU_DEVICE_NAME : NULL;
}

const char *TF_DeviceListType(const TF_DeviceList *list, int index, TF_Status *status) {
  return check_index(list, index, status) ? "CPU" : NULL;
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index, TF_Status *status) {
  return check_index(list, index, status) ? NOMINAL_MEMORY : -1;
}

// The device is never made anew, and 0 would mean that it is unknown.
uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index, TF_Status *status) {
  return check_index(list, index, status);
}

void TFE_HostAddressSpace(TFE_Context *context, TF_Buffer *buffer) {
  (void)context;
  static const char name[] = CPU_DEVICE_NAME;
  buffer_fill_copy(buffer, (Bytes){name, (size_t)(strrchr(name, '/') - name)}, &(Error){0});
}
