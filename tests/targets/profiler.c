/* The least that is a CLR profiler. It writes how it was loaded to the file in PROFILER_LOG. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NO_INTERFACE ((int32_t)0x80004002)

typedef void (*method)(void);

/* Positions in the tables of IClassFactory and ICorProfilerCallback3. */
enum {
  QUERY_INTERFACE = 0,
  CREATE_INSTANCE = 3,
  INITIALIZE = 3,
  INITIALIZE_FOR_ATTACH = 80,
  METHOD_COUNT = 83
};

static method factory_methods[METHOD_COUNT];
static method profiler_methods[METHOD_COUNT];
static const method *factory = factory_methods;
static const method *profiler = profiler_methods;

static int32_t succeed(void) {
  return 0;
}

static int32_t write_log(const char *how, const void *data, uint32_t size) {
  const char *path = getenv("PROFILER_LOG");
  FILE *file = path ? fopen(path, "w") : NULL;
  if (!file)
    return NO_INTERFACE;
  fprintf(file, "%s%.*s", how, (int)size, size ? (const char *)data : "");
  return fclose(file);
}

static int32_t initialize(void) {
  return write_log("startup", NULL, 0);
}

static int32_t initialize_for_attach(void *self, void *info, const void *data, uint32_t size) {
  (void)self;
  (void)info;
  return write_log("attached:", data, size);
}

/* The first word of an id is enough to know IUnknown, IClassFactory and the first three callbacks.
 */
static int32_t query_interface(void *self, const uint32_t *id, void **result) {
  int known = *id <= 1 || *id == 0x176FBED1 || *id == 0x8A8CC829 || *id == 0x4FD2ED52;
  *result = known ? self : NULL;
  return known ? 0 : NO_INTERFACE;
}

static int32_t create_instance(void *self, void *outer, const uint32_t *id, void **result) {
  (void)self;
  (void)outer;
  return query_interface(&profiler, id, result);
}

int32_t DllGetClassObject(const uint32_t *clsid, const uint32_t *id, void **result);

int32_t DllGetClassObject(const uint32_t *clsid, const uint32_t *id, void **result) {
  for (int i = 0; i < METHOD_COUNT; i++)
    factory_methods[i] = profiler_methods[i] = (method)succeed;
  factory_methods[QUERY_INTERFACE] = profiler_methods[QUERY_INTERFACE] = (method)query_interface;
  factory_methods[CREATE_INSTANCE] = (method)create_instance;
  profiler_methods[INITIALIZE] = (method)initialize;
  profiler_methods[INITIALIZE_FOR_ATTACH] = (method)initialize_for_attach;
  return *clsid == 0x11223344 ? query_interface(&factory, id, result) : (int32_t)0x80040111;
}
