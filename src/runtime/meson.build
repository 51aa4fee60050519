fk_sources += files(
  'build-id.c',
  'cache.c',
  'device.c',
  'disk-cache.c',
  'error.c',
  'feeder.c',
  'kernel.c',
  'module.c',
  'port.c',
  'run-state.c',
  'run.c',
  'storage.c',
)
